#pragma once

#include <span>

#include "lib/base/thread_pool.hpp"
#include "lib/record/result.hpp"

namespace gpudiag {

/// A sum over the outputs' words, each times a key of its place. So it is the same however they are
/// cut into chunks or spread over threads, and any one changed word changes it. All NaN count as
/// one.
class OutputHash {
public:
    /// `first` is the index of the first of these values, among all that are added.
    void add(ThreadPool& pool, std::span<const float> values, std::size_t first = 0);
    void add(ThreadPool& pool, std::span<const double> values, std::size_t first = 0);
    void add(ThreadPool& pool, std::span<const std::int32_t> values, std::size_t first = 0);

    /// For values whose sum of `keyed` words is known already.
    void add_sum(std::uint64_t sum) { sum_ += sum; }

    [[nodiscard]] Fingerprint fingerprint(bool is_exact) const;

private:
    std::uint64_t sum_ = 0;
};

}  // namespace gpudiag
