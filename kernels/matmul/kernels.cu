#include "kernels/matmul/kernels.hpp"
#include "kernels/matmul/tiled_product.cuh"

namespace gpudiag::matmul {
namespace {

template <class T>
__device__ void tiled(const Piece<T, T>& piece) {
    static_assert(Blocking<T>::threads == tile_threads);
    const SmId sm = current_sm();
    const Tile tile = tile_at(piece.extent, blockIdx.x);
    multiply_tile(piece, tile);
    if (threadIdx.x == 0) {
        note_maker(piece, tile, sm_since(sm));
    }
}

template <class T>
__device__ void plain(const Piece<T, T>& piece) {
    const Extent& extent = piece.extent;
    const std::size_t index = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    const std::size_t batch = index / extent.cols / extent.rows;
    const std::size_t row = index / extent.cols % extent.rows;
    const std::size_t col = index % extent.cols;
    if (batch < extent.batches) {
        T& c = *piece.c.at(batch, row, col);
        T sum = extent.resume ? c : 0;
        for (std::size_t k = 0; k < extent.depth; ++k) {
            sum = fused_multiply_add(*piece.a.at(batch, row, k), *piece.b.at(batch, k, col), sum);
        }
        c = sum;
    }
}

}  // namespace

extern "C" __global__ void __launch_bounds__(tile_threads, Blocking<float>::blocks_per_sm)
    gpudiag_tiled_fp32(const Piece<float, float> piece) {
    tiled(piece);
}

extern "C" __global__ void __launch_bounds__(tile_threads, Blocking<double>::blocks_per_sm)
    gpudiag_tiled_fp64(const Piece<double, double> piece) {
    tiled(piece);
}

extern "C" __global__ void gpudiag_plain_fp32(const Piece<float, float> piece) { plain(piece); }
extern "C" __global__ void gpudiag_plain_fp64(const Piece<double, double> piece) { plain(piece); }

}  // namespace gpudiag::matmul
