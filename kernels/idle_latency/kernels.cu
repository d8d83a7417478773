#include "kernels/idle_latency/kernels.hpp"
#include "kernels/runtime/launch.cuh"

namespace gpudiag::idle_latency {
namespace {

__global__ void add(const float* a, const float* b, float* sum, std::size_t count) {
    const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < count) {
        sum[i] = __fadd_rn(a[i], b[i]);
    }
}

}  // namespace

void launch_add(Stream stream, const float* a, const float* b, float* sum, std::size_t count) {
    constexpr std::size_t threads = 256;
    launch({"the addition", stream, {ceil_div(count, threads), threads}}, add, a, b, sum, count);
}

}  // namespace gpudiag::idle_latency
