#pragma once

#include "kernels/runtime/backend.hpp"
#include "lib/base/range.hpp"

namespace gpudiag::idle_latency {

void launch_add(Stream stream, const float* a, const float* b, float* sum, std::size_t count);

}  // namespace gpudiag::idle_latency
