#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <optional>

namespace gpudiag {

/// What Windows knows a display adapter by: its LUID.
using AdapterId = std::array<char, 8>;

/// How much more of a GPU's memory the system lets this process have, where it sets a budget. Under
/// WDDM an allocation past that succeeds, and lands in the host's memory or pushes the desktop's
/// out. `adapter` is called only on such a system, and gives nothing for a card outside WDDM.
std::optional<std::size_t> video_memory_left(
    const std::function<std::optional<AdapterId>()>& adapter);

}  // namespace gpudiag
