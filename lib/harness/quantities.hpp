#pragma once

#include <cstddef>
#include <string_view>

#include "lib/base/time.hpp"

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

/// An amount of memory: one of the two is 0.
struct Size {
    double bytes = 0;
    double share = 0;
};

inline constexpr double least_size = 1U << 20U;

/// 4GiB, 500MB, 80%, or a bare number of bytes. At least `least_size`, or above 0%.
Size parse_size(std::string_view text);

/// A finite number of at least `least`.
double parse_real(std::string_view text, double least);

}  // namespace gpudiag
