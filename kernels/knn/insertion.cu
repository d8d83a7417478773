#include "kernels/knn/insertion.hpp"
#include "kernels/knn/kernels.hpp"

namespace gpudiag::knn {
namespace {

__device__ std::size_t thread_number() {
    return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

}  // namespace

extern "C" __global__ void gpudiag_clear(const ClearingLaunch part) {
    if (thread_number() < part.rows.size()) {
        clear_row(part.chunk, part.rows.begin + thread_number());
    }
}

extern "C" __global__ void gpudiag_insert(const InsertionLaunch part) {
    if (thread_number() < part.chunk.rows) {
        offer_points(part.chunk, thread_number(), part.turns, part.stride);
    }
}

}  // namespace gpudiag::knn
