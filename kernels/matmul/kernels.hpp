#pragma once

#include "kernels/matmul/problem.hpp"
#include "kernels/runtime/launch.hpp"
#include "lib/base/dtype.hpp"

namespace gpudiag::fat_binary {
const void* matmul_kernels();
}

namespace gpudiag::matmul {

/// In a block of the tuned kernel.
inline constexpr std::size_t tile_threads = 256;

/// The tuned kernel. T is float or double.
template <class T>
void launch_tiled(Stream stream, const Piece<T, T>& piece) {
    launch({"the tiled product", stream, {piece.extent.tiling().tiles(), tile_threads}},
           {fat_binary::matmul_kernels(), "gpudiag_tiled_" + std::string(name_of(dtype_of<T>()))},
           piece);
}

/// The kernel that a beginner writes: one thread for each element, reading global memory.
template <class T>
void launch_plain(Stream stream, const Piece<T, T>& piece) {
    constexpr std::size_t threads = 256;
    const std::size_t outputs = piece.extent.batches * piece.extent.rows * piece.extent.cols;
    launch({"the plain product", stream, {ceil_div(outputs, threads), threads}},
           {fat_binary::matmul_kernels(), "gpudiag_plain_" + std::string(name_of(dtype_of<T>()))},
           piece);
}

}  // namespace gpudiag::matmul
