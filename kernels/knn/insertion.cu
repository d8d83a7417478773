#include "kernels/knn/insertion.hpp"
#include "kernels/knn/kernels.hpp"
#include "kernels/runtime/launch.cuh"

namespace gpudiag::knn {
namespace {

constexpr std::size_t threads = 128;

__device__ std::size_t thread_number() {
    return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__global__ void clear(const Chunk chunk, const Range rows) {
    if (thread_number() < rows.size()) {
        clear_row(chunk, rows.begin + thread_number());
    }
}

__global__ void insert(const Chunk chunk, const Range turns, const std::size_t stride) {
    if (thread_number() < chunk.rows) {
        offer_points(chunk, thread_number(), turns, stride);
    }
}

}  // namespace

void launch_clearing(Stream stream, const Chunk& chunk, Range rows) {
    launch({"the clearing of the rows", stream, {ceil_div(rows.size(), threads), threads}}, clear,
           chunk, rows);
}

void launch_insertion(Stream stream, const Chunk& chunk, Range turns, std::size_t stride) {
    launch({"the insertion sort", stream, {ceil_div(chunk.rows, threads), threads}}, insert, chunk,
           turns, stride);
}

}  // namespace gpudiag::knn
