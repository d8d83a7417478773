#include "checks/svd/full_factors.hpp"

#include <fmt/format.h>

#include <numbers>
#include <numeric>

#include "lib/base/random.hpp"
#include "lib/base/text.hpp"

namespace gpudiag::svd {
namespace {

/// A wrong vector hides from one random probe only if its errors happen to cancel in it.
constexpr std::size_t probes = 4;

/// So many of the vectors that the probes find worst are multiplied with every other.
constexpr std::size_t most_suspects = 16;

constexpr std::size_t rows_in_band = 256;

/// The entries of a file that `is_wrong(row, col)` picks.
struct WrongEntries {
    template <class IsWrong>
    WrongEntries(const Array& file, IsWrong is_wrong) {
        const std::size_t cols = file.shape.back();
        for (std::size_t i = 0; i < file.size(); ++i) {
            if (is_wrong(i / cols, i % cols) && count++ == 0) {
                const Complex value = entry(file, i / cols, i % cols);
                first = fmt::format("The first is {}, at [{}, {}].",
                                    brief(file.is_complex ? std::abs(value) : value.real()),
                                    i / cols, i % cols);
                first_is_finite = std::isfinite(std::abs(value));
            }
        }
    }

    std::size_t count = 0;
    std::string first;  ///< A sentence.
    bool first_is_finite = true;
};

/// A square factor, whose vectors are its columns, or the rows of Vᴴ.
struct FullFactor {
    std::string name;
    const Array* file = nullptr;
    bool by_rows = false;

    [[nodiscard]] std::size_t side() const { return file->shape.front(); }
    [[nodiscard]] std::string_view vector_word() const { return by_rows ? "row" : "column"; }

    /// (QᴴQ − I)·X, a band of Q at a time.
    [[nodiscard]] Matrix gram_error_times(ThreadPool& pool, const Matrix& x) const {
        Matrix sum = make_matrix(pool, x.rows, x.cols,
                                 [&](std::size_t row, std::size_t col) { return -x(row, col); });
        for (std::size_t top = 0; top < side(); top += rows_in_band) {
            const Matrix band = make_matrix(pool, std::min(rows_in_band, side() - top), side(),
                                            [&](std::size_t along, std::size_t vector) {
                                                return by_rows ? entry(*file, vector, top + along)
                                                               : entry(*file, top + along, vector);
                                            });
            const Matrix part = adjoint_product(pool, band, product(pool, band, x));
            std::ranges::transform(sum.values.view(), part.values.view(), sum.values.data(),
                                   std::plus());
        }
        return sum;
    }
};

/// With random phases in X, row j of (QᴴQ − I)·X is as large as the errors of vector j.
std::vector<std::size_t> suspects_in(ThreadPool& pool, const FullFactor& factor,
                                     std::size_t first_extra) {
    const Random random(1);
    const Matrix probed = factor.gram_error_times(
        pool, make_matrix(pool, factor.side(), probes, [&](std::size_t row, std::size_t col) {
            return std::polar(1.0, 2 * std::numbers::pi * random.unit((row * probes) + col));
        }));
    std::vector<std::size_t> vectors(factor.side() - first_extra);
    std::iota(vectors.begin(), vectors.end(), first_extra);
    std::ranges::sort(vectors, std::greater(), [&](std::size_t vector) {
        double squares = 0;
        for (std::size_t col = 0; col < probes; ++col) {
            squares += std::norm(probed(vector, col));
        }
        return std::isnan(squares) ? HUGE_VAL : squares;
    });
    vectors.resize(std::min(vectors.size(), most_suspects));
    return vectors;
}

std::optional<Result> check_factor(ThreadPool& pool, const FullFactor& factor, std::size_t count,
                                   double allowed) {
    const Array& file = *factor.file;
    if (std::ranges::min(file.shape) <= count) {
        return std::nullopt;
    }
    const std::string advice = fmt::format(
        "ask the solver for the full factor (econ = 0, job 'A' or full_matrices=True), or save "
        "only its first {}",
        count_of(count, factor.vector_word()));
    const WrongEntries non_finite(file, [&](std::size_t row, std::size_t col) {
        return !std::isfinite(std::abs(entry(file, row, col)));
    });
    if (non_finite.count > 0) {
        return Result{
            .verdict = Verdict::fail,
            .summary =
                fmt::format("{}: NaN or infinity in {} past {} {}", factor.name,
                            count_of(non_finite.count, "place"), factor.vector_word(), count - 1),
            .mismatches = non_finite.count,
            .findings = {
                {.cause = Cause::non_finite, .evidence = non_finite.first, .advice = advice}}};
    }

    const std::vector<std::size_t> suspects = suspects_in(pool, factor, count);
    const Matrix errors = factor.gram_error_times(
        pool,
        make_matrix(pool, factor.side(), suspects.size(), [&](std::size_t row, std::size_t i) {
            return row == suspects[i] ? 1.0 : 0.0;
        }));
    Worst worst;
    for (std::size_t i = 0; i < errors.values.size(); ++i) {
        worst.add(std::abs(errors.values[i]), suspects[i / errors.rows]);
    }
    if (worst.error <= allowed) {
        return std::nullopt;
    }
    return Result{
        .verdict = Verdict::fail,
        .summary = fmt::format("{} misses being orthonormal by {} in {} {}, where {} is allowed",
                               factor.name, brief(worst.error), factor.vector_word(), worst.column,
                               brief(allowed)),
        .mismatches = 1,
        .findings = {{.evidence = "The vectors that have a singular value are orthonormal, but "
                                  "those that complete the square are not.",
                      .advice = advice}}};
}

}  // namespace

std::optional<Result> check_off_diagonal(const Reference& reference, const UserFactors& user,
                                         const UserTolerance& tolerance) {
    if (!user.s_is_matrix) {
        return std::nullopt;
    }
    const auto larger_than = [&](double allowed) {
        return WrongEntries(user.s, [&](std::size_t row, std::size_t col) {
            return row != col && !(std::abs(entry(user.s, row, col)) <= allowed);
        });
    };
    // Uᴴ·A·V has noise nearly everywhere, and a matrix that was built from a list has none.
    const bool is_product = 2 * larger_than(0).count > user.s.size() - user.singular.size();
    const WrongEntries wrong =
        larger_than(is_product ? tolerance.threshold * reference.scale() : tolerance.noise);
    if (wrong.count == 0) {
        return std::nullopt;
    }
    return Result{
        .verdict = Verdict::fail,
        .summary = fmt::format("S is not 0 in {} off its diagonal", count_of(wrong.count, "place")),
        .mismatches = wrong.count,
        .findings = {{.cause = wrong.first_is_finite ? Cause::unknown : Cause::non_finite,
                      .evidence = wrong.first,
                      .advice = "clear S before its diagonal is written, or save the diagonal "
                                "alone"}}};
}

std::optional<Result> check_extra_vectors(ThreadPool& pool, const UserFactors& user,
                                          const UserTolerance& tolerance) {
    if (!user.vectors) {
        return std::nullopt;
    }
    const UserVectors& vectors = *user.vectors;
    const bool u_is_longer = vectors.u.size() > vectors.v.size();
    const FullFactor factor = u_is_longer ? FullFactor{.name = "U", .file = &vectors.u}
                                          : FullFactor{.name = vectors.has_vh ? "Vᴴ" : "V",
                                                       .file = &vectors.v,
                                                       .by_rows = vectors.has_vh};
    return check_factor(pool, factor, user.singular.size(), tolerance.threshold);
}

}  // namespace gpudiag::svd
