#include "lib/harness/quantities.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <utility>

#include "lib/base/error.hpp"
#include "lib/base/text.hpp"

namespace gpudiag {

std::size_t parse_count(std::string_view text, Limits limits) {
    auto count = to_number<std::size_t>(text);
    // Past 2^53 a double may not be the number that was written.
    if (const auto real = to_number<double>(text);
        !count && real && *real >= 0 && *real <= 0x1p53 && *real == std::floor(*real)) {
        count = static_cast<std::size_t>(*real);
    }
    if (!count || *count < limits.least || *count > limits.most) {
        throw UsageError(fmt::format("'{}' is not a whole number from {} to {}", text,
                                     with_commas(limits.least), with_commas(limits.most)));
    }
    return *count;
}

Seconds parse_duration(std::string_view text, bool zero_allowed) {
    constexpr std::array<std::pair<std::string_view, double>, 6> units{
        {{"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}, {"", 1}}};
    constexpr double longest = 30 * 24 * 3600;
    for (const auto& [suffix, seconds] : units) {
        const auto number = text.ends_with(suffix)
                                ? to_number<double>(text.substr(0, text.size() - suffix.size()))
                                : std::nullopt;
        if (number && (*number > 0 || (zero_allowed && *number == 0)) &&
            *number * seconds <= longest) {
            return Seconds(*number * seconds);
        }
    }
    throw UsageError(fmt::format("'{}' is not a duration such as 5ms, 30s, 10m or 2h ({} 720h)",
                                 text, zero_allowed ? "from 0 to" : "above 0, at most"));
}

Size parse_size(std::string_view text) {
    constexpr auto units = std::to_array<std::pair<std::string_view, double>>({{"%", 0},
                                                                               {"", 1},
                                                                               {"B", 1},
                                                                               {"KiB", 0x1p10},
                                                                               {"MiB", 0x1p20},
                                                                               {"GiB", 0x1p30},
                                                                               {"TiB", 0x1p40},
                                                                               {"K", 0x1p10},
                                                                               {"M", 0x1p20},
                                                                               {"G", 0x1p30},
                                                                               {"T", 0x1p40},
                                                                               {"kB", 1e3},
                                                                               {"KB", 1e3},
                                                                               {"MB", 1e6},
                                                                               {"GB", 1e9},
                                                                               {"TB", 1e12}});
    for (const auto& [suffix, bytes] : units) {
        const double number =
            text.ends_with(suffix)
                ? to_number<double>(text.substr(0, text.size() - suffix.size())).value_or(0)
                : 0;
        if (bytes == 0 && number > 0 && number <= 100) {
            return {.share = number / 100};
        }
        if (std::isfinite(number * bytes) && number * bytes >= least_size) {
            return {.bytes = number * bytes};
        }
    }
    throw UsageError(
        fmt::format("'{}' is not a size such as 4GiB (from 1MiB) or 80% (up to 100%)", text));
}

double parse_real(std::string_view text, double least) {
    const auto number = to_number<double>(text);
    if (!number || !std::isfinite(*number) || *number < least) {
        throw UsageError(fmt::format("'{}' is not a number of at least {}", text, least));
    }
    return *number;
}

}  // namespace gpudiag
