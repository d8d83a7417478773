#include "checks/svd/matrix.hpp"

#include <cblas.h>

#include "kernels/base/error.hpp"
#include "kernels/base/lapack.hpp"

namespace gpudiag::svd {
namespace {

int narrow(std::size_t count) { return static_cast<int>(count); }

Matrix multiply(ThreadPool& pool, const Matrix& a, bool adjoint, const Matrix& b) {
    constexpr std::size_t tile_cols = 192;
    const std::size_t tile_rows = adjoint ? 96 : 1024;
    Matrix c(adjoint ? a.cols : a.rows, b.cols);
    const std::size_t across = ceil_div(c.cols, tile_cols);
    pool.for_each(ceil_div(c.rows, tile_rows) * across, [&](std::size_t tile) {
        const Range rows = piece_of(c.rows, tile_rows, tile / across);
        const Range cols = piece_of(c.cols, tile_cols, tile % across);
        const Complex one = 1;
        const Complex zero = 0;
        cblas_zgemm(CblasColMajor, adjoint ? CblasConjTrans : CblasNoTrans, CblasNoTrans,
                    narrow(rows.size()), narrow(cols.size()), narrow(b.rows), &one,
                    adjoint ? &a(0, rows.begin) : &a(rows.begin, 0), narrow(a.rows),
                    &b(0, cols.begin), narrow(b.rows), &zero, &c(rows.begin, cols.begin),
                    narrow(c.rows));
    });
    return c;
}

/// Room for LAPACK's blocked algorithms.
std::vector<Complex> workspace_for(const Matrix& a) {
    return std::vector<Complex>((64 * (a.rows + a.cols)) + (a.cols * a.cols));
}

/// OpenBLAS's kernels may read a little past the end of a matrix, so there is a spare column.
Matrix copy_of_rows(const Matrix& a, Range rows) {
    Matrix part(rows.size(), a.cols + 1);
    part.cols = a.cols;
    for (std::size_t col = 0; col < a.cols; ++col) {
        std::copy_n(&a(rows.begin, col), rows.size(), &part(0, col));
    }
    return part;
}

/// Each band of rows is replaced by the R of its QR factorisation, which keeps the singular values.
Matrix stacked_triangles(ThreadPool& pool, const Matrix& a, std::size_t band) {
    Matrix stack((a.rows / band * a.cols) + std::min(a.rows % band, a.cols), a.cols);
    pool.for_ranges(a.rows, band, [&](Range rows) {
        Matrix part = copy_of_rows(a, rows);
        std::vector<Complex> tau(a.cols);
        std::vector<Complex> work = workspace_for(part);
        const int m = narrow(part.rows);
        const int n = narrow(part.cols);
        const int size = narrow(work.size());
        int info = 0;
        zgeqrf_(&m, &n, part.values.data(), &m, tau.data(), work.data(), &size, &info);
        for (std::size_t col = 0; col < a.cols; ++col) {
            for (std::size_t row = 0; row < std::min(part.rows, a.cols); ++row) {
                stack((rows.begin / band * a.cols) + row, col) = row <= col ? part(row, col) : 0;
            }
        }
    });
    return stack;
}

}  // namespace

Matrix product(ThreadPool& pool, const Matrix& a, const Matrix& b) {
    return multiply(pool, a, false, b);
}

Matrix adjoint_product(ThreadPool& pool, const Matrix& a, const Matrix& b) {
    return multiply(pool, a, true, b);
}

std::vector<double> singular_values(ThreadPool& pool, const Matrix& a) {
    const std::size_t band = std::max<std::size_t>(2 * a.cols, 1024);
    Matrix reduced;
    const Matrix* current = &a;
    for (; current->rows > band; current = &reduced) {
        reduced = stacked_triangles(pool, *current, band);
    }
    Matrix last = copy_of_rows(*current, {0, current->rows});

    std::vector<double> values(a.cols);
    std::vector<Complex> work = workspace_for(last);
    std::vector<double> real_work(5 * a.cols);
    const int m = narrow(last.rows);
    const int n = narrow(last.cols);
    const int size = narrow(work.size());
    const int one = 1;
    int info = 0;
    zgesvd_("N", "N", &m, &n, last.values.data(), &m, values.data(), nullptr, &one, nullptr, &one,
            work.data(), &size, real_work.data(), &info, 1, 1);
    if (info != 0) {
        throw Error({.summary = "the CPU's own reference failed, so nothing can be judged",
                     .evidence = "LAPACK's zgesvd returned " + std::to_string(info) + ".",
                     .advice = "try another --seed, or update OpenBLAS"});
    }
    return values;
}

}  // namespace gpudiag::svd
