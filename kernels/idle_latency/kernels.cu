#include "kernels/idle_latency/kernels.hpp"

namespace gpudiag::idle_latency {

extern "C" __global__ void gpudiag_add(const Addition addition) {
    const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < addition.count) {
        addition.sum[i] = __fadd_rn(addition.a[i], addition.b[i]);
    }
}

}  // namespace gpudiag::idle_latency
