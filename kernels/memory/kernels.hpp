#pragma once

#include "kernels/memory/sweep.hpp"
#include "kernels/runtime/backend.hpp"

namespace gpudiag::memory {

void launch_sweep(Stream stream, const SweepLaunch& part, std::size_t sms);

}  // namespace gpudiag::memory
