#pragma once

#include <cstdint>

#include "kernels/matmul/problem.hpp"
#include "lib/base/dtype.hpp"
#include "lib/base/thread_pool.hpp"

namespace gpudiag::matmul {

/// In our kernel's place the CPU back end sums in its order. In a library's it sums in blocks, as
/// libraries do, so that the rounding differs from the CPU reference's as it would on a GPU.
enum class SumOrder : std::uint8_t { in_line, in_blocks };

/// The CPU back end: plain loops that do one launch's work. `type` says what the bits of In mean.
template <class In, class Out>
void multiply_on_cpu(ThreadPool& pool, const Piece<In, Out>& piece, Dtype type, SumOrder order);

}  // namespace gpudiag::matmul
