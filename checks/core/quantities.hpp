#pragma once

#include <cstddef>
#include <string_view>

#include "kernels/base/time.hpp"

namespace gpudiag {

struct Limits {
    std::size_t least = 1;
    std::size_t most = std::size_t{1} << 40U;
};

// Each throws a `UsageError` that quotes the text and says what is allowed.

/// 2000 or 1e6.
std::size_t parse_count(std::string_view text, Limits limits = {});

/// 5ms, 30s, 10m or 2h; a bare number is seconds. At most 30 days, and more than 0 unless allowed.
Seconds parse_duration(std::string_view text, bool zero_allowed = false);

/// A finite number of at least `least`.
double parse_real(std::string_view text, double least);

}  // namespace gpudiag
