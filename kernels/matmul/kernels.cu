#include "kernels/matmul/kernels.hpp"
#include "kernels/matmul/tiled_product.cuh"
#include "kernels/runtime/launch.cuh"

namespace gpudiag::matmul {
namespace {

template <class T>
__global__ void __launch_bounds__(Blocking<T>::threads, Blocking<T>::blocks_per_sm)
    tiled(const Piece<T, T> piece) {
    const SmId sm = current_sm();
    const Tile tile = tile_at(piece.extent, blockIdx.x);
    multiply_tile(piece, tile);
    if (threadIdx.x == 0) {
        note_maker(piece, tile, sm_since(sm));
    }
}

template <class T>
__global__ void plain(const Piece<T, T> piece) {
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

template <class T>
void launch_tiled(Stream stream, const Piece<T, T>& piece) {
    launch({"the tiled product", stream, {piece.extent.tiling().tiles(), Blocking<T>::threads}},
           tiled<T>, piece);
}

template <class T>
void launch_plain(Stream stream, const Piece<T, T>& piece) {
    constexpr std::size_t threads = 256;
    const std::size_t outputs = piece.extent.batches * piece.extent.rows * piece.extent.cols;
    launch({"the plain product", stream, {ceil_div(outputs, threads), threads}}, plain<T>, piece);
}

template void launch_tiled(Stream, const Piece<float, float>&);
template void launch_tiled(Stream, const Piece<double, double>&);
template void launch_plain(Stream, const Piece<float, float>&);
template void launch_plain(Stream, const Piece<double, double>&);

}  // namespace gpudiag::matmul
