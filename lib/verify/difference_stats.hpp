#pragma once

#include "lib/arrays/array.hpp"
#include "lib/base/thread_pool.hpp"
#include "lib/record/detail.hpp"
#include "lib/verify/evidence.hpp"
#include "lib/verify/tolerance.hpp"

namespace gpudiag::compare {

/// The root of the mean square of the finite values.
double rms_of(ThreadPool& pool, const Array& array);

/// How two arrays of one shape differ.
struct DifferenceStats {
    Evidence evidence;
    Histogram ulps;
    Grid map;
    std::uint64_t max_ulp = 0;

    /// The share of the map's cells that hold a wrong value.
    [[nodiscard]] double spread() const;
};

/// `type` is the one whose last place is counted in.
DifferenceStats difference_stats(ThreadPool& pool, const Array& expected, const Array& actual,
                                 Dtype type, const Tolerance& tolerance);

}  // namespace gpudiag::compare
