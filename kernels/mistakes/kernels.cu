#include "kernels/mistakes/kernels.hpp"

namespace gpudiag::mistakes {
namespace {

__device__ unsigned own_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void add_roots(const float* x, float* y, unsigned n) {
    if (const unsigned i = own_index(); i < n) {
        y[i] += sqrtf(x[i]);
    }
}

__global__ void roots(const float* x, float* y, unsigned n) {
    if (const unsigned i = own_index(); i < n) {
        y[i] = sqrtf(x[i]);
    }
}

__global__ void racy_sums(const float* x, float* y, unsigned n) {
    if (const unsigned i = own_index(); i < n) {
        y[i % 64] += x[i];
    }
}

template <class Kernel>
void launch_unchecked(Kernel kernel, LaunchShape shape, const float* x, float* y, unsigned n) {
    kernel<<<static_cast<unsigned>(shape.blocks), static_cast<unsigned>(shape.threads)>>>(x, y, n);
}

}  // namespace

void launch_add_roots(LaunchShape shape, const float* x, float* y, unsigned n) {
    launch_unchecked(add_roots, shape, x, y, n);
}

void launch_roots(LaunchShape shape, const float* x, float* y, unsigned n) {
    launch_unchecked(roots, shape, x, y, n);
}

void launch_racy_sums(LaunchShape shape, const float* x, float* y, unsigned n) {
    launch_unchecked(racy_sums, shape, x, y, n);
}

}  // namespace gpudiag::mistakes
