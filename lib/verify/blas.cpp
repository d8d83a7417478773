#include "lib/verify/blas.hpp"

#include <cblas.h>

#include <type_traits>

namespace gpudiag {

template <class T>
void blas_product(std::size_t m, std::size_t n, std::size_t k, const T* a, const T* b, T keep,
                  T* c) {
    const auto gemm = [] {
        if constexpr (std::is_same_v<T, float>) {
            return cblas_sgemm;
        } else {
            return cblas_dgemm;
        }
    }();
    const auto rows = static_cast<int>(m);
    const auto cols = static_cast<int>(n);
    const auto depth = static_cast<int>(k);
    gemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, cols, depth, 1, a, depth, b, cols, keep,
         c, cols);
}

template void blas_product(std::size_t, std::size_t, std::size_t, const float*, const float*, float,
                           float*);
template void blas_product(std::size_t, std::size_t, std::size_t, const double*, const double*,
                           double, double*);

}  // namespace gpudiag
