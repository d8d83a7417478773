#include "lib/platform/video_memory.hpp"

namespace gpudiag {

std::optional<std::size_t> video_memory_left(
    const std::function<std::optional<AdapterId>()>& /*adapter*/) {
    return std::nullopt;  // What CUDA calls free can be had.
}

}  // namespace gpudiag
