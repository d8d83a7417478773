#pragma once

#include <cstdint>
#include <span>

#include "kernels/runtime/backend.hpp"

namespace gpudiag {

void launch_fill(Stream stream, std::span<std::uint32_t> words, std::uint32_t value);
void launch_nothing(Stream stream, LaunchShape shape);

}  // namespace gpudiag
