#include "checks/sqrt_chain/inputs.hpp"

#include <limits>

#include "lib/base/dtype.hpp"

namespace gpudiag::sqrt_chain {
namespace {

template <class T>
T between(T low, T high, Random random, std::size_t index) {
    const auto above_low =
        static_cast<BitsOf<T>>(random.below(index, bits_of(high) - bits_of(low) + 1));
    return std::bit_cast<T>(static_cast<BitsOf<T>>(bits_of(low) + above_low));
}

template <class T>
T special_at(Random random, std::size_t index) {
    using Limits = std::numeric_limits<T>;
    constexpr T largest_subnormal = Limits::min() - Limits::denorm_min();
    constexpr std::array<T, 16> edges{0,
                                      -T{0},
                                      Limits::denorm_min(),
                                      largest_subnormal,
                                      Limits::min(),
                                      Limits::max(),
                                      Limits::infinity(),
                                      -Limits::infinity(),
                                      Limits::quiet_NaN(),
                                      Limits::signaling_NaN(),
                                      -1,
                                      -Limits::denorm_min(),
                                      1,
                                      1 + Limits::epsilon(),
                                      1 - (Limits::epsilon() / 2),
                                      4};
    if (index < edges.size()) {
        return edges.at(index);
    }
    switch (index % 4) {
        case 0: return between(Limits::denorm_min(), largest_subnormal, random, index);
        case 1: return -between(Limits::denorm_min(), Limits::max(), random, index);
        case 2: return edges.at(random.below(index, edges.size()));
        default: return between(Limits::min(), Limits::max(), random, index);
    }
}

}  // namespace

template <class T>
T input_at(Data data, Random random, std::size_t index) {
    switch (data) {
        case Data::index: return static_cast<T>(index);
        case Data::random:
            return between(std::numeric_limits<T>::min(), std::numeric_limits<T>::max(), random,
                           index);
        default: return special_at<T>(random, index);
    }
}

template float input_at(Data, Random, std::size_t);
template double input_at(Data, Random, std::size_t);

}  // namespace gpudiag::sqrt_chain
