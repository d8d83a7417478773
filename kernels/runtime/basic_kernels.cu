#include "kernels/runtime/basic_kernels.hpp"

namespace gpudiag {

extern "C" __global__ void gpudiag_fill_words(const WordFill fill) {
    const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
    for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < fill.count;
         i += stride) {
        fill.words[i] = fill.value;
    }
}

extern "C" __global__ void gpudiag_nothing() {}

}  // namespace gpudiag
