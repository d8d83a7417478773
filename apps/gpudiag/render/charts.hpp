#pragma once

#include <string>
#include <vector>

#include "lib/record/detail.hpp"

/// Details that are pictures, as lines for a terminal.
namespace gpudiag {

/// The upright axis of a series: from 0, or between powers of ten if it is logarithmic.
struct Axis {
    explicit Axis(const Series& series);

    bool logarithmic = false;
    std::vector<double> ticks;  ///< Evenly spaced, with one at each end.

    /// From 0 to 1.
    [[nodiscard]] double place_of(double value) const;
};

/// 1, 2 or 5 times a power of ten, of which at most `most` reach from 0 to `end`.
double tick_step(double end, int most);

/// Each is at most `width` columns wide.
std::vector<std::string> chart(const Series& series, std::size_t width);
std::vector<std::string> chart(const Histogram& histogram, std::size_t width);
std::vector<std::string> chart(const Grid& grid, std::size_t width);

}  // namespace gpudiag
