#pragma once

#include "kernels/matmul/problem.hpp"
#include "lib/base/dtype.hpp"
#include "lib/base/thread_pool.hpp"

namespace gpudiag::matmul {

/// The CPU back end: plain loops that do one launch's work. `type` says what the bits of In mean.
/// Where any order is allowed it sums in blocks, so that its rounding differs as a library's does.
template <class In, class Out>
void multiply_on_cpu(ThreadPool& pool, const Piece<In, Out>& piece, Dtype type, SumOrder order);

}  // namespace gpudiag::matmul
