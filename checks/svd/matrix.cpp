#include "checks/svd/matrix.hpp"

#include <cblas.h>

#include "lib/base/error.hpp"
#include "lib/base/lapack.hpp"

namespace gpudiag::svd {
namespace {

constexpr std::size_t tile_cols = 128;

int narrow(std::size_t count) { return static_cast<int>(count); }

/// Some rows and columns of a matrix.
struct Block {
    const Complex* corner;
    std::size_t rows;
    std::size_t cols;
    std::size_t pitch;
};

Block block_of(const Matrix& a, Range rows, Range cols) {
    return {&a(rows.begin, cols.begin), rows.size(), cols.size(), a.rows};
}

/// C = A · B + keep · C, or the same with Aᴴ, from column `left` of C on.
void multiply(CBLAS_TRANSPOSE op, Block a, Block b, Complex keep, Matrix& c, std::size_t left = 0) {
    const Complex one = 1;
    cblas_zgemm(CblasColMajor, op, CblasNoTrans, narrow(op == CblasNoTrans ? a.rows : a.cols),
                narrow(b.cols), narrow(b.rows), &one, a.corner, narrow(a.pitch), b.corner,
                narrow(b.pitch), &keep, &c(0, left), narrow(c.rows));
}

/// Adds these columns of the upper triangle of Aᴴ · A.
void add_to_gram(const Matrix& a, Range cols, Matrix& gram) {
    const Range all{0, a.rows};
    multiply(CblasConjTrans, block_of(a, all, {0, cols.begin}), block_of(a, all, cols), 1, gram,
             cols.begin);
    cblas_zherk(CblasColMajor, CblasUpper, CblasConjTrans, narrow(cols.size()), narrow(a.rows), 1,
                &a(0, cols.begin), narrow(a.rows), 1, &gram(cols.begin, cols.begin),
                narrow(gram.rows));
}

/// So many rows are worked on at once: enough for BLAS to reach its speed, however few the columns.
std::size_t band_rows(std::size_t cols) { return std::max<std::size_t>(512, (1U << 15U) / cols); }

/// The rows of a tall matrix in equal shares, each of which a thread reduces to a square. The
/// squares take at most half as much memory as the matrix would.
std::vector<Range> shares_of(const ThreadPool& pool, std::size_t rows, std::size_t cols) {
    const std::size_t count = std::clamp<std::size_t>(rows / (2 * cols), 1, pool.threads());
    std::vector<Range> shares;
    shares.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
        shares.push_back({.begin = rows * i / count, .end = rows * (i + 1) / count});
    }
    return shares;
}

Matrix zeros(std::size_t rows, std::size_t cols) {
    Matrix matrix(rows, cols);
    std::ranges::fill(matrix.values.span(), 0);
    return matrix;
}

/// Calls `use` with a copy of each band of these rows of the first `cols` columns.
void for_bands(const ThreadPool& pool, const Columns& a, Range rows, std::size_t cols,
               const std::function<void(Matrix&)>& use) {
    Matrix band(std::min(band_rows(a.cols), rows.size()), cols);
    for (std::size_t top = rows.begin; top < rows.end; top += band.rows) {
        pool.throw_if_cancelled();
        band.rows = std::min(band.rows, rows.end - top);
        for (std::size_t col = 0; col < cols; ++col) {
            a.read(col, {top, top + band.rows}, &band(0, col));
        }
        use(band);
    }
}

/// Makes `r` the R of the QR factorisation of itself above `below`, which is spoiled.
void update_qr(Matrix& r, Matrix& below, bool is_triangle) {
    Matrix reflectors(std::min<std::size_t>(r.cols, 32), r.cols);
    Matrix work(reflectors.rows, r.cols);
    const int m = narrow(below.rows);
    const int n = narrow(r.cols);
    const int triangular_rows = is_triangle ? m : 0;
    const int panel = narrow(reflectors.rows);
    int info = 0;
    LAPACK_ztpqrt(&m, &n, &triangular_rows, &panel, r.values.data(), &n, below.values.data(), &m,
                  reflectors.values.data(), &panel, work.values.data(), &info);
}

/// The R of A's QR factorisation, which has the same singular values.
Matrix triangle_of(ThreadPool& pool, const Columns& a) {
    const std::vector<Range> shares = shares_of(pool, a.rows, a.cols);
    std::vector<Matrix> triangles(shares.size());
    pool.for_each(shares.size(), [&](std::size_t i) {
        triangles[i] = zeros(a.cols, a.cols);
        for_bands(pool, a, shares[i], a.cols,
                  [&](Matrix& band) { update_qr(triangles[i], band, false); });
    });
    for (std::size_t gap = 1; gap < triangles.size(); gap *= 2) {
        pool.for_ranges(triangles.size() - gap, 2 * gap, [&](Range pair) {
            update_qr(triangles[pair.begin], triangles[pair.begin + gap], true);
        });
    }
    return std::move(triangles.front());
}

}  // namespace

Columns columns_of(const Matrix& matrix) {
    return {matrix.rows, matrix.cols, [&matrix](std::size_t col, Range rows, Complex* into) {
                std::copy_n(&matrix(rows.begin, col), rows.size(), into);
            }};
}

Matrix matrix_of(ThreadPool& pool, const Columns& columns) {
    Matrix matrix(columns.rows, columns.cols);
    const std::size_t pieces = ceil_div(columns.rows, light_work_step);
    pool.for_each(columns.cols * pieces, [&](std::size_t i) {
        const Range rows = piece_of(columns.rows, light_work_step, i % pieces);
        columns.read(i / pieces, rows, &matrix(rows.begin, i / pieces));
    });
    return matrix;
}

void product_in_tiles(ThreadPool& pool, const Columns& a, const Matrix& b, const TakeTile& take) {
    const std::size_t tile_rows = band_rows(b.cols);
    const std::size_t down = ceil_div(a.rows, tile_rows);
    // A band is read once for each tile, so tiles are narrow only where the bands are few.
    const std::size_t width = down >= 8 * pool.threads() ? b.cols : tile_cols;
    const std::size_t across = ceil_div(b.cols, width);
    pool.for_each(down * across, [&](std::size_t index) {
        const Range rows = piece_of(a.rows, tile_rows, index / across);
        const Range cols = piece_of(b.cols, width, index % across);
        Matrix band(rows.size(), a.cols);
        for (std::size_t col = 0; col < a.cols; ++col) {
            a.read(col, rows, &band(0, col));
        }
        Matrix tile(rows.size(), cols.size());
        multiply(CblasNoTrans, block_of(band, {0, band.rows}, {0, a.cols}),
                 block_of(b, {0, b.rows}, cols), 0, tile);
        take(rows, cols, tile);
    });
}

Matrix product(ThreadPool& pool, const Matrix& a, const Matrix& b) {
    Matrix c(a.rows, b.cols);
    product_in_tiles(pool, columns_of(a), b, [&](Range rows, Range cols, const Matrix& tile) {
        for (std::size_t col = 0; col < tile.cols; ++col) {
            std::copy_n(&tile(0, col), tile.rows, &c(rows.begin, cols.begin + col));
        }
    });
    return c;
}

Matrix adjoint_product(ThreadPool& pool, const Matrix& a, const Matrix& b) {
    Matrix c(a.cols, b.cols);
    const Range all{0, a.rows};
    pool.for_ranges(b.cols, tile_cols, [&](Range cols) {
        multiply(CblasConjTrans, block_of(a, all, {0, a.cols}), block_of(b, all, cols), 0, c,
                 cols.begin);
    });
    return c;
}

Matrix upper_gram(ThreadPool& pool, const Columns& q) {
    const std::vector<Range> shares = shares_of(pool, q.rows, q.cols);
    std::vector<Matrix> sums(shares.size());
    pool.for_each(sums.size(), [&](std::size_t i) { sums[i] = zeros(q.cols, q.cols); });
    const std::size_t width = shares.size() + 2 >= pool.threads() ? q.cols : tile_cols;
    const std::size_t across = ceil_div(q.cols, width);
    // The last columns take longest, so they go first.
    pool.for_each(across * shares.size(), [&](std::size_t index) {
        const std::size_t share = index % shares.size();
        const Range cols = piece_of(q.cols, width, across - 1 - (index / shares.size()));
        for_bands(pool, q, shares[share], cols.end,
                  [&](const Matrix& band) { add_to_gram(band, cols, sums[share]); });
    });
    pool.for_each(q.cols, [&](std::size_t col) {
        for (const Matrix& sum : std::span(sums).subspan(1)) {
            for (std::size_t row = 0; row <= col; ++row) {
                sums.front()(row, col) += sum(row, col);
            }
        }
    });
    return std::move(sums.front());
}

std::vector<double> singular_values(ThreadPool& pool, const Columns& a) {
    Matrix reduced = a.rows >= 2 * a.cols ? triangle_of(pool, a) : matrix_of(pool, a);
    std::vector<double> values(a.cols);
    // Room for LAPACK's blocked algorithms.
    std::vector<Complex> work((64 * (reduced.rows + a.cols)) + (a.cols * a.cols));
    std::vector<double> real_work(5 * a.cols);
    const int m = narrow(reduced.rows);
    const int n = narrow(a.cols);
    const int size = narrow(work.size());
    const int one = 1;
    int info = 0;
    LAPACK_zgesvd("N", "N", &m, &n, reduced.values.data(), &m, values.data(), nullptr, &one,
                  nullptr, &one, work.data(), &size, real_work.data(), &info);
    if (info != 0) {
        throw Error({.summary = "the CPU's own reference failed, so nothing can be judged",
                     .evidence = "LAPACK's zgesvd returned " + std::to_string(info) + ".",
                     .advice = "try another --seed, or update OpenBLAS"});
    }
    return values;
}

std::optional<std::vector<double>> singular_values_by_gram(ThreadPool& pool, const Columns& a) {
    Matrix gram = upper_gram(pool, a);
    std::vector<double> values(a.cols);
    std::vector<Complex> work(65 * (a.cols + 1));
    std::vector<double> real_work(3 * a.cols);
    const int n = narrow(a.cols);
    const int size = narrow(work.size());
    int info = 0;
    LAPACK_zheev("N", "U", &n, gram.values.data(), &n, values.data(), work.data(), &size,
                 real_work.data(), &info);
    // An eigenvalue errs by some ε times the largest, so its root by that times the condition.
    if (info != 0 || !(values.front() > 1e-6 * values.back())) {
        return std::nullopt;
    }
    std::ranges::reverse(values);
    std::ranges::transform(values, values.begin(), [](double value) { return std::sqrt(value); });
    return values;
}

}  // namespace gpudiag::svd
