#pragma once

#include "checks/compare/tolerance.hpp"
#include "checks/core/detail.hpp"
#include "checks/core/evidence.hpp"
#include "checks/files/array.hpp"
#include "kernels/base/thread_pool.hpp"

namespace gpudiag::compare {

/// The root of the mean square of the finite values.
double rms_of(ThreadPool& pool, const Array& array);

/// How two arrays of one shape differ.
struct Survey {
    Evidence evidence;
    Histogram ulps;
    Grid map;
    std::uint64_t max_ulp = 0;

    /// The share of the map's cells that hold a wrong value.
    [[nodiscard]] double spread() const;
};

/// `type` is the one whose last place is counted in.
Survey survey(ThreadPool& pool, const Array& expected, const Array& actual, Dtype type,
              const Tolerance& tolerance);

}  // namespace gpudiag::compare
