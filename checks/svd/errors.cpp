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

Worst residual(ThreadPool& pool, const Reference& reference, std::span<const double> s,
               const Columns& u, const Matrix& v) {
    const double scale = reference.scale();
    // Kept apart by first row and column, so that they are added in one order on every run.
    std::map<std::pair<std::size_t, std::size_t>, std::vector<double>> squares;
    std::mutex mutex;
    product_in_tiles(pool, reference.a, v, [&](Range rows, Range cols, const Matrix& av) {
        std::vector<double> sums(av.cols);
        std::vector<Complex> column(av.rows);
        for (std::size_t j = 0; j < av.cols; ++j) {
            u.read(cols.begin + j, rows, column.data());
            for (std::size_t i = 0; i < av.rows; ++i) {
                sums[j] += std::norm((av(i, j) - (s[cols.begin + j] * column[i])) / scale);
            }
        }
        const std::scoped_lock lock(mutex);
        squares[{rows.begin, cols.begin}] = std::move(sums);
    });
    std::vector<double> errors(s.size());
    for (const auto& [corner, sums] : squares) {
        const auto own = std::span(errors).subspan(corner.second);
        std::ranges::transform(own, sums, own.begin(), std::plus());
    }
    std::ranges::transform(errors, errors.begin(), [](double sum) { return std::sqrt(sum); });
    return worst_of(errors);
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

Errors measure(ThreadPool& pool, const Reference& reference, std::span<const double> s,
               const Columns& u, const Matrix& v) {
    Errors errors;
    for (std::size_t j = 0; j < s.size(); ++j) {
        const bool misplaced = s[j] < 0 || (j > 0 && s[j] > s[j - 1]);
        errors.singular.add(
            misplaced ? HUGE_VAL : std::fabs(s[j] - reference.singular[j]) / reference.scale(), j);
    }
    if (u.cols > 0) {
        errors.residual = residual(pool, reference, s, u, v);
        errors.u = distance_from_orthonormal(pool, u);
        errors.v = distance_from_orthonormal(pool, columns_of(v));
    }
    return errors;
}

}  // namespace gpudiag::svd
