#pragma once

#include <complex>
#include <optional>
#include <vector>

#include "lib/base/thread_pool.hpp"
#include "lib/platform/host_array.hpp"

/// The CPU's side of an SVD. Every type is judged as complex fp64, by the same code.
namespace gpudiag::svd {

using Complex = std::complex<double>;

/// Column-major.
struct Matrix {
    Matrix() = default;
    /// OpenBLAS's kernels may read a little past the end of a matrix, so there is a spare column.
    Matrix(std::size_t down, std::size_t across)
        : rows(down), cols(across), values(down * (across + 1)) {
        values.resize_for_overwrite(down * across);
    }

    std::size_t rows = 0;
    std::size_t cols = 0;
    HostArray<Complex> values;

    Complex& operator()(std::size_t row, std::size_t col) { return values[(col * rows) + row]; }
    const Complex& operator()(std::size_t row, std::size_t col) const {
        return values[(col * rows) + row];
    }
};

/// `value_at(row, col)` is called from many threads.
template <class ValueAt>
Matrix make_matrix(ThreadPool& pool, std::size_t rows, std::size_t cols, ValueAt value_at) {
    Matrix matrix(rows, cols);
    pool.for_ranges(rows * cols, light_work_step, [&](Range range) {
        for (std::size_t i = range.begin; i < range.end; ++i) {
            matrix.values[i] = value_at(i % rows, i / rows);
        }
    });
    return matrix;
}

/// A matrix that is read a piece at a time, so that a large one is never held in complex fp64.
struct Columns {
    std::size_t rows = 0;
    std::size_t cols = 0;
    /// Copies part of a column. It is called from many threads.
    std::function<void(std::size_t col, Range rows, Complex* into)> read;
};

/// They refer to the matrix.
Columns columns_of(const Matrix& matrix);

Matrix matrix_of(ThreadPool& pool, const Columns& columns);

/// A · B
Matrix product(ThreadPool& pool, const Matrix& a, const Matrix& b);
/// Aᴴ · B
Matrix adjoint_product(ThreadPool& pool, const Matrix& a, const Matrix& b);

/// Hands A · B to `take(rows, cols, tile)` a tile at a time, from many threads.
using TakeTile = std::function<void(Range, Range, const Matrix&)>;
void product_in_tiles(ThreadPool& pool, const Columns& a, const Matrix& b, const TakeTile& take);

/// Qᴴ · Q, of which only the upper triangle may be read.
Matrix upper_gram(ThreadPool& pool, const Columns& q);

/// By LAPACK, largest first, for a tall matrix of finite values.
std::vector<double> singular_values(ThreadPool& pool, const Columns& a);
inline std::vector<double> singular_values(ThreadPool& pool, const Matrix& a) {
    return singular_values(pool, columns_of(a));
}

/// The same in a third of the time, from the eigenvalues of AᴴA, to about 10⁻¹¹ of the largest.
/// Nothing if the matrix is too ill-conditioned for that.
std::optional<std::vector<double>> singular_values_by_gram(ThreadPool& pool, const Columns& a);

}  // namespace gpudiag::svd
