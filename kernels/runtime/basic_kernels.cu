#include "kernels/runtime/basic_kernels.hpp"
#include "kernels/runtime/launch.cuh"
#include "lib/base/range.hpp"

namespace gpudiag {
namespace {

__global__ void fill(std::uint32_t* words, std::size_t count, std::uint32_t value) {
    const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
    for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count;
         i += stride) {
        words[i] = value;
    }
}

__global__ void nothing() {}

}  // namespace

void launch_fill(Stream stream, std::span<std::uint32_t> words, std::uint32_t value) {
    constexpr std::size_t threads = 256;
    constexpr std::size_t words_per_thread = 16;
    const std::size_t blocks = ceil_div(words.size(), threads * words_per_thread);
    launch({"fill", stream, {blocks, threads}}, fill, words.data(), words.size(), value);
}

void launch_nothing(Stream stream, LaunchShape shape) {
    launch({"an empty kernel", stream, shape}, nothing);
}

}  // namespace gpudiag
