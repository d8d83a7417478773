#pragma once

#include "kernels/runtime/device_facts.hpp"

/// These launches are not checked, on purpose.
namespace gpudiag::mistakes {

/// y[i] += √x[i]
void launch_add_roots(LaunchShape shape, const float* x, float* y, unsigned n);

/// y[i] = √x[i]
void launch_roots(LaunchShape shape, const float* x, float* y, unsigned n);

/// y[i mod 64] += x[i], with no atomics.
void launch_racy_sums(LaunchShape shape, const float* x, float* y, unsigned n);

}  // namespace gpudiag::mistakes
