#pragma once

#include "kernels/matmul/problem.hpp"
#include "kernels/runtime/backend.hpp"

namespace gpudiag::matmul {

/// The tuned kernel. T is float or double.
template <class T>
void launch_tiled(Stream stream, const Piece<T, T>& piece);

/// The kernel that a beginner writes: one thread for each element, reading global memory.
template <class T>
void launch_plain(Stream stream, const Piece<T, T>& piece);

}  // namespace gpudiag::matmul
