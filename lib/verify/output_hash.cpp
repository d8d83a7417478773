#include "lib/verify/output_hash.hpp"

#include <fmt/format.h>

#include "lib/base/dtype.hpp"
#include "lib/base/keyed_word.hpp"
#include "lib/platform/vectorised.hpp"

namespace gpudiag {
namespace {

template <class T>
std::uint64_t sum_of(std::span<const T> values, std::size_t first) {
    // A magnitude above that of infinity is a NaN.
    constexpr BitsOf<T> magnitude = ~BitsOf<T>{0} >> 1U;
    constexpr BitsOf<T> largest =
        std::is_integral_v<T> ? magnitude : bits_of(std::numeric_limits<T>::infinity());
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
        const BitsOf<T> bits =
            (bits_of(values[i]) & magnitude) > largest ? magnitude : bits_of(values[i]);
        const auto place = static_cast<std::uint32_t>(first + i);
        sum += keyed(static_cast<std::uint32_t>(bits), place);
        if constexpr (sizeof(T) == 8) {
            sum += keyed(static_cast<std::uint32_t>(bits >> 32U), ~place);
        }
    }
    return sum;
}

template <class T>
std::uint64_t parallel_sum(ThreadPool& pool, std::span<const T> values, std::size_t first) {
    std::atomic<std::uint64_t> sum = 0;
    pool.for_ranges(values.size(), light_work_step, [&](Range range) {
        sum +=
            vectorised<sum_of<T>>(values.subspan(range.begin, range.size()), first + range.begin);
    });
    return sum;
}

}  // namespace

void OutputHash::add(ThreadPool& pool, std::span<const float> values, std::size_t first) {
    sum_ += parallel_sum(pool, values, first);
}

void OutputHash::add(ThreadPool& pool, std::span<const double> values, std::size_t first) {
    sum_ += parallel_sum(pool, values, first);
}

void OutputHash::add(ThreadPool& pool, std::span<const std::int32_t> values, std::size_t first) {
    sum_ += parallel_sum(pool, values, first);
}

Fingerprint OutputHash::fingerprint(bool is_exact) const {
    return {fmt::format("{:016x}", sum_), is_exact};
}

}  // namespace gpudiag
