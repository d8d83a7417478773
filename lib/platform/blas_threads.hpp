#pragma once

namespace gpudiag {

/// A program that links blas_threads.cpp starts on one core, which keeps OpenBLAS to one thread.
/// It must call this before it starts threads of its own.
void take_back_cores();

}  // namespace gpudiag
