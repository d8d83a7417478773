#pragma once

#include "kernels/base/range.hpp"
#include "kernels/runtime/backend.hpp"

namespace gpudiag::idle_latency {

void launch_add(Stream stream, const float* a, const float* b, float* sum, std::size_t count);

}  // namespace gpudiag::idle_latency
