#pragma once

#include "kernels/runtime/backend.hpp"
#include "kernels/sqrt_chain/chunk.hpp"

namespace gpudiag::sqrt_chain {

/// T is float or double. `values` starts on a multiple of the block size.
template <class T>
void launch_chain(Stream stream, const Chunk<T>& chunk, Range values, const Geometry& geometry);

}  // namespace gpudiag::sqrt_chain
