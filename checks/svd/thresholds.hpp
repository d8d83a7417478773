#pragma once

#include <cmath>

#include "kernels/base/dtype.hpp"
#include "kernels/svd/solver.hpp"

namespace gpudiag::svd {

constexpr double epsilon_of(Dtype type) { return 2 * format_of(type).unit_roundoff(); }

/// The largest error that a right decomposition may have, in units of ε.
inline double threshold(Algo algo, std::size_t rows, std::size_t cols) {
    constexpr std::array<double, algo_names.size()> factors{16, 4, 4};
    return factors.at(static_cast<std::size_t>(algo)) *
           (static_cast<double>(cols) + std::sqrt(static_cast<double>(rows)) + 8);
}

inline double loosest_threshold(std::size_t rows, std::size_t cols) {
    return threshold(Algo::gesvdj, rows, cols);
}

/// gesvda takes the eigenvectors of AᴴA in fp64, which squares the condition number. This is the
/// error that it may have for that reason alone; infinite for a singular matrix.
inline double gesvda_own_error(double largest, double smallest, std::size_t rows,
                               std::size_t cols) {
    const double condition =
        smallest > 0 ? largest / smallest : std::numeric_limits<double>::infinity();
    return threshold(Algo::gesvda, rows, cols) * epsilon_of(Dtype::fp64) * condition * condition;
}

}  // namespace gpudiag::svd
