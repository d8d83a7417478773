#pragma once

#include <cstddef>

namespace gpudiag {

/// C = A · B + keep · C through OpenBLAS, for dense row-major A (m × k), B (k × n) and C.
/// T is float or double. It uses the calling thread alone: spread tiles over the pool.
template <class T>
void blas_product(std::size_t m, std::size_t n, std::size_t k, const T* a, const T* b, T keep,
                  T* c);

}  // namespace gpudiag
