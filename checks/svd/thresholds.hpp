#pragma once

#include <cmath>

#include "kernels/svd/solver.hpp"
#include "lib/base/dtype.hpp"

namespace gpudiag::svd {

constexpr double epsilon_of(Dtype type) { return 2 * format_of(type).unit_roundoff(); }

/// The largest error that a right decomposition may have: a factor times (n + √m + 32)·ε.
///
/// Each column takes part in a few n rotations, whose errors add up; sums over the long side err
/// like a random walk; and iterations stop some tens of ε short. The factors are four times the
/// largest that an H100 shows over shapes, types and data (docs/svd.md), to leave room for other
/// cards. In fp64 gesvda errs like a Jacobi method; in fp32 it has the digits of fp64 to spare.
inline double threshold(Algo algo, Dtype type, std::size_t rows, std::size_t cols) {
    const bool like_jacobi = algo == Algo::gesvdj || (algo == Algo::gesvda && type == Dtype::fp64);
    return (like_jacobi ? 40 : 5) *
           (static_cast<double>(cols) + std::sqrt(static_cast<double>(rows)) + 32) *
           epsilon_of(type);
}

/// How far one entry of the residual may stand out from its column, for a matrix of normal values.
/// Each reflection leaves an error of up to ε in a row of its own.
inline double lone_threshold(Dtype type, std::size_t rows, std::size_t cols) {
    return rows < 32 ? HUGE_VAL : (16 + std::sqrt(static_cast<double>(cols))) * epsilon_of(type);
}

inline double loosest_threshold(Dtype type, std::size_t rows, std::size_t cols) {
    return threshold(Algo::gesvdj, type, rows, cols);
}

/// gesvda takes the eigenvectors of AᴴA in fp64, which squares the condition number. This is the
/// error that it may have for that reason alone; infinite for a singular matrix.
inline double gesvda_own_error(double largest, double smallest, std::size_t rows,
                               std::size_t cols) {
    const double condition =
        smallest > 0 ? largest / smallest : std::numeric_limits<double>::infinity();
    return threshold(Algo::gesvda, Dtype::fp64, rows, cols) * condition * condition;
}

}  // namespace gpudiag::svd
