#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "lib/base/range.hpp"

/// Statistics of the errors of an array, each weighed by the noise that rounding has at its value.
namespace gpudiag::noise {

struct Residual {
    std::size_t index = 0;
    double value = 0;  ///< The right one.
    double error = 0;  ///< Actual minus right.
    double noise = 1;

    [[nodiscard]] double size() const { return std::fabs(error) / noise; }
};

/// What the statistics are taken from: all of `count` values if that is at most 2^20, and otherwise
/// so many, in runs that are spread from the first value to the last.
std::vector<Range> runs_to_sample(std::size_t count);

/// The value below which that share of them lies, or 0 if there are none.
double quantile(std::vector<double> values, double share);
double quantile_of_sizes(std::span<const Residual> residuals, double share);

/// The root of the mean square of the sizes, after taking off `factor` times each value.
double level_of(std::span<const Residual> residuals, double factor = 0);

struct Estimate {
    double value = 0;
    double standard_error = HUGE_VAL;
    /// It shows in many rows and columns, so that no one rounded sum that they share explains it.
    bool spans_lines = false;
};

/// The least-squares f in error = f · value, in an array with rows of `width`. Errors in one row,
/// in one column or of equal values may have one source, so the standard error is the largest of
/// those that take each such group for a single observation.
Estimate common_factor(std::span<const Residual> residuals, std::size_t width);

/// The same for c in error = c · noise.
Estimate common_offset(std::span<const Residual> residuals, std::size_t width);

}  // namespace gpudiag::noise
