#pragma once

#include "kernels/sqrt_chain/chain.hpp"
#include "lib/base/thread_pool.hpp"
#include "lib/verify/evidence.hpp"

namespace gpudiag::sqrt_chain {

/// The relative error of `sqrt.approx.f32`: 2^-23 by the PTX manual. Before compute capability 5.2
/// the programming guide allows the fast `sqrtf` 3 ULPs.
inline double approximate_root_bound(const DeviceFacts& device) {
    return device.is_gpu() && device.compute_capability < 52 ? 3 * 0x1p-23 : 0x1p-23;
}

/// What a chunk began with: these values or, if there are none, the floats whose bits count up.
template <class T>
struct Start {
    std::span<const T> inputs;
    std::size_t first = 0;

    [[nodiscard]] T at(std::size_t index) const {
        return inputs.empty() ? std::bit_cast<float>(static_cast<std::uint32_t>(first + index))
                              : inputs[index];
    }
};

/// What is learned in passing about roots that are right.
struct RootStats {
    Seconds cpu_time{};       ///< For the same roots on one core.
    std::size_t inexact = 0;  ///< Not the correctly rounded root.
    std::size_t flushed = 0;
    std::uint64_t max_ulp = 0;

    void add(const RootStats& other);
};

/// Holds each step to the root of the device's own step before it: to the bit, or within `bound`
/// if that is not 0. The evidence is of the first step that is wrong, which is its `output`.
template <class T>
Evidence verify(ThreadPool& pool, const Start<T>& start, const Steps<T>& steps, double bound,
                RootStats& stats);

/// The first step in which two runs differ.
template <class T>
Evidence difference(ThreadPool& pool, const Steps<T>& later, const Steps<T>& first);

/// For each chunk of all floats, the keyed sum of their correctly rounded roots.
std::vector<std::uint64_t> sums_of_all_roots(ThreadPool& pool, const Setup& setup,
                                             RootStats& stats);

}  // namespace gpudiag::sqrt_chain
