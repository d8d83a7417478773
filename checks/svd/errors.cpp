#include "checks/svd/errors.hpp"

#include <map>
#include <mutex>

#include "checks/svd/thresholds.hpp"

namespace gpudiag::svd {
namespace {

Worst worst_of(std::span<const double> by_column) {
    Worst worst;
    for (std::size_t col = 0; col < by_column.size(); ++col) {
        worst.add(by_column[col], col);
    }
    return worst;
}

Worst distance_from_orthonormal(ThreadPool& pool, const Columns& q) {
    const Matrix gram = upper_gram(pool, q);
    std::vector<double> errors(q.cols);
    pool.for_each(q.cols, [&](std::size_t col) {
        Worst worst;
        for (std::size_t row = 0; row <= col; ++row) {
            worst.add(std::abs(gram(row, col) - (row == col ? 1.0 : 0.0)), row);
        }
        errors[col] = worst.error;
    });
    return worst_of(errors);
}

/// Of some rows of one column of A·V − U·S.
struct Squares {
    double sum = 0;
    double peak = 0;
    std::size_t peak_row = 0;

    void add(const Squares& more) {
        sum += more.sum;
        peak_row = more.peak > peak ? more.peak_row : peak_row;
        peak = std::max(peak, more.peak);
    }
};

std::vector<Squares> residuals(ThreadPool& pool, const Columns& a, std::span<const double> s,
                               const Columns& u, const Matrix& v, double scale) {
    // Kept apart by first row and column, so that they are added in one order on every run.
    std::map<std::pair<std::size_t, std::size_t>, std::vector<Squares>> tiles;
    std::mutex mutex;
    product_in_tiles(pool, a, v, [&](Range rows, Range cols, const Matrix& av) {
        std::vector<Squares> sums(av.cols);
        std::vector<Complex> column(av.rows);
        for (std::size_t j = 0; j < av.cols; ++j) {
            u.read(cols.begin + j, rows, column.data());
            for (std::size_t i = 0; i < av.rows; ++i) {
                const double square =
                    std::norm((av(i, j) - (s[cols.begin + j] * column[i])) / scale);
                sums[j].add({square, square, rows.begin + i});
            }
        }
        const std::scoped_lock lock(mutex);
        tiles[{rows.begin, cols.begin}] = std::move(sums);
    });
    std::vector<Squares> columns(s.size());
    for (const auto& [corner, sums] : tiles) {
        for (std::size_t j = 0; j < sums.size(); ++j) {
            columns[corner.second + j].add(sums[j]);
        }
    }
    return columns;
}

/// Among 2²⁸ normal errors, the largest is about 6 times their root mean square.
double standing_out(const Squares& column, std::size_t rows) {
    constexpr double beyond_chance = 12;
    const double others = std::max(column.sum - column.peak, 0.0) /
                          static_cast<double>(std::max<std::size_t>(rows - 1, 1));
    return std::sqrt(column.peak) - (beyond_chance * std::sqrt(others));
}

}  // namespace

double Reference::scale() const {
    return std::max(singular.front(), format_of(type).smallest_normal() / epsilon_of(type));
}

void Worst::add(double candidate, std::size_t where) {
    if (!std::isnan(error) && !(candidate <= error)) {
        *this = {.error = candidate, .column = where};
    }
}

double Errors::largest() const {
    return worst_of(std::array{singular.error, residual.error, u.error, v.error}).error;
}

Errors measure(ThreadPool& pool, const Reference& reference, const Columns& a,
               std::span<const double> s, const Columns& u, const Matrix& v) {
    Errors errors;
    for (std::size_t j = 0; j < s.size(); ++j) {
        const bool misplaced = s[j] < 0 || (j > 0 && s[j] > s[j - 1]);
        errors.singular.add(
            misplaced ? HUGE_VAL : std::fabs(s[j] - reference.singular[j]) / reference.scale(), j);
    }
    if (u.cols > 0) {
        const std::vector<Squares> columns = residuals(pool, a, s, u, v, reference.scale());
        for (std::size_t j = 0; j < columns.size(); ++j) {
            errors.residual.add(std::sqrt(columns[j].sum), j);
            errors.lone.add(standing_out(columns[j], a.rows), j);
        }
        errors.lone_row = columns[errors.lone.column].peak_row;
        errors.u = distance_from_orthonormal(pool, u);
        errors.v = distance_from_orthonormal(pool, columns_of(v));
    }
    return errors;
}

}  // namespace gpudiag::svd
