#pragma once

#include "kernels/knn/chunk.hpp"
#include "kernels/runtime/backend.hpp"

namespace gpudiag::knn {

/// `rows` starts on a multiple of `rows_per_block`.
void launch_tuned(Stream stream, const Chunk& chunk, Range rows);

/// The plain way: every row starts out empty, and is then offered each point in turn.
void launch_clearing(Stream stream, const Chunk& chunk, Range rows);
void launch_insertion(Stream stream, const Chunk& chunk, Range turns, std::size_t stride);

}  // namespace gpudiag::knn
