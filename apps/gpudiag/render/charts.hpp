#pragma once

#include <string>
#include <vector>

#include "checks/core/detail.hpp"

/// Details that are pictures, as lines for a terminal.
namespace gpudiag {

/// An axis on which equal ratios are equal steps, between powers of ten.
struct LogAxis {
    explicit LogAxis(const Series& series);

    int lowest = 0;  ///< Exponents.
    int highest = 1;

    /// From 0 to 1.
    [[nodiscard]] double place_of(double value) const;
};

/// Each is at most `width` columns wide.
std::vector<std::string> chart(const Series& series, std::size_t width);
std::vector<std::string> chart(const Histogram& histogram, std::size_t width);
std::vector<std::string> chart(const Grid& grid, std::size_t width);

}  // namespace gpudiag
