#pragma once

#include <algorithm>
#include <array>

namespace gpudiag {

/// After one of these the context is lost, and every later call fails too. The driver and the
/// runtime number them alike.
constexpr bool is_sticky(int status) {
    constexpr std::array sticky{214, 220, 226, 700, 702, 710, 714, 715,
                                716, 717, 718, 719, 721, 810, 911, 999};
    return std::ranges::find(sticky, status) != sticky.end();
}

}  // namespace gpudiag
