#include "checks/sqrt_chain/verify.hpp"

#include <mutex>
#include <numeric>

#include "lib/base/keyed_word.hpp"
#include "lib/platform/vectorised.hpp"
#include "lib/verify/comparison.hpp"

namespace gpudiag::sqrt_chain {
namespace {

/// Roots are taken this many at a time, in the first cache.
constexpr std::size_t block = 2048;

/// Every NaN becomes the one that a GPU makes, so that right blocks are equal as bytes.
template <class T>
constexpr BitsOf<T> gpu_nan = std::numeric_limits<BitsOf<T>>::max() / 2;

template <class T>
void take_roots(const T* from, T* to, std::size_t count) {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
        const T root = std::sqrt(from[i]);
        to[i] = std::isnan(root) ? std::bit_cast<T>(gpu_nan<T>) : root;
    }
}

template <class T>
void verify_approximate(const Actual<T>& actual, std::span<const T> before,
                        std::span<const T> exact, double bound, Evidence& evidence,
                        RootStats& stats) {
    const auto expect = [&](std::size_t i) {
        if (std::fpclassify(before[i]) == FP_SUBNORMAL) {
            ++stats.flushed;
            return Expectation{};
        }
        if (std::isfinite(exact[i]) && std::isfinite(actual.values[i]) &&
            exact[i] != actual.values[i]) {
            ++stats.inexact;
            stats.max_ulp = std::max(stats.max_ulp, ulp_distance(dtype_of<T>(), bits_of(exact[i]),
                                                                 bits_of(actual.values[i])));
        }
        const double root = std::sqrt(static_cast<double>(before[i]));
        return Expectation{.value = root, .allowed = bound * root};
    };
    add_bounded_comparison(actual, {0, before.size()}, expect, evidence);
}

template <class T>
RootStats verify_step(const Start<T>& source, const Actual<T>& all, Range range, double bound,
                      Evidence& evidence) {
    RootStats stats;
    std::array<T, block> made{};
    std::array<T, block> exact{};
    for (std::size_t first = range.begin; first < range.end; first += block) {
        const std::size_t count = std::min(block, range.end - first);
        std::span<const T> before(made.data(), count);
        if (source.inputs.empty()) {
            const auto bits = static_cast<std::uint32_t>(source.first + first);
#pragma omp simd
            for (std::uint32_t i = 0; i < block; ++i) {
                made[i] = std::bit_cast<float>(bits + i);
            }
        } else {
            before = source.inputs.subspan(first, count);
        }
        const Stopwatch stopwatch;
        vectorised<take_roots<T>>(before.data(), exact.data(), count);
        stats.cpu_time += stopwatch.elapsed();
        const Actual<T> actual{all.values.subspan(first, count), first, all.sms};
        if (bound > 0) {
            verify_approximate<T>(actual, before, {exact.data(), count}, bound, evidence, stats);
        } else {
            add_exact_comparison<T>(actual, {exact.data(), count}, before, evidence);
        }
    }
    return stats;
}

/// The evidence of the first step that has a wrong value, counting all steps as compared so far.
template <class OfStep>
Evidence first_wrong_step(std::size_t depth, OfStep evidence_of) {
    Evidence all;
    for (std::size_t step = 0; step < depth; ++step) {
        Evidence own = evidence_of(step);
        own.output = step;
        if (own.mismatches > 0) {
            return own;
        }
        own.merge(all);
        all = std::move(own);
    }
    return all;
}

std::uint64_t sum_of_roots(Range floats) {
    std::uint64_t sum = 0;
    const auto first = static_cast<std::uint32_t>(floats.begin);
#pragma omp simd reduction(+ : sum)
    for (std::uint32_t i = 0; i < static_cast<std::uint32_t>(floats.size()); ++i) {
        const float root = std::sqrt(std::bit_cast<float>(first + i));
        sum += keyed(std::isnan(root) ? gpu_nan<float> : bits_of(root), first + i);
    }
    return sum;
}

}  // namespace

std::vector<std::uint64_t> sums_of_all_roots(ThreadPool& pool, const Setup& setup,
                                             RootStats& stats) {
    constexpr std::size_t step = std::size_t{1} << 20U;
    std::vector<std::uint64_t> sums(ceil_div(setup.total, setup.chunk_size));
    std::mutex mutex;
    const std::size_t pieces = ceil_div(setup.chunk_size, step);
    pool.for_each(sums.size() * pieces, [&](std::size_t task) {
        const Range chunk = piece_of(setup.total, setup.chunk_size, task / pieces);
        const std::size_t begin = std::min(chunk.end, chunk.begin + (task % pieces * step));
        const Stopwatch stopwatch;
        const std::uint64_t sum =
            vectorised<sum_of_roots>(Range{begin, std::min(chunk.end, begin + step)});
        const std::scoped_lock lock(mutex);
        sums[task / pieces] += sum;
        stats.cpu_time += stopwatch.elapsed();
    });
    return sums;
}

void RootStats::add(const RootStats& other) {
    cpu_time += other.cpu_time;
    inexact += other.inexact;
    flushed += other.flushed;
    max_ulp = std::max(max_ulp, other.max_ulp);
}

template <class T>
Evidence verify(ThreadPool& pool, const Start<T>& start, const Steps<T>& steps, double bound,
                RootStats& stats) {
    std::mutex mutex;
    return first_wrong_step(steps.depth(), [&](std::size_t step) {
        const Start<T> source = step == 0 ? start : Start<T>{.inputs = steps.step(step - 1)};
        const Actual<T> actual{.values = steps.step(step), .sms = &steps.sms};
        return gather(pool, dtype_of<T>(), actual.values.size(), light_work_step,
                      [&](Range range, Evidence& evidence) {
                          const RootStats own = verify_step(source, actual, range, bound, evidence);
                          const std::scoped_lock lock(mutex);
                          stats.add(own);
                      });
    });
}

template <class T>
Evidence difference(ThreadPool& pool, const Steps<T>& later, const Steps<T>& first) {
    return first_wrong_step(first.depth(), [&](std::size_t step) {
        return compare_bits<T>(pool, {.values = later.step(step), .sms = &later.sms},
                               first.step(step));
    });
}

template Evidence verify(ThreadPool&, const Start<float>&, const Steps<float>&, double, RootStats&);
template Evidence verify(ThreadPool&, const Start<double>&, const Steps<double>&, double,
                         RootStats&);
template Evidence difference(ThreadPool&, const Steps<float>&, const Steps<float>&);
template Evidence difference(ThreadPool&, const Steps<double>&, const Steps<double>&);

}  // namespace gpudiag::sqrt_chain
