#include "checks/svd/verify.hpp"

#include <fmt/format.h>

#include <numeric>

#include "checks/svd/thresholds.hpp"
#include "lib/base/text.hpp"
#include "lib/verify/comparison.hpp"
#include "lib/verify/diagnosis.hpp"

namespace gpudiag::svd {
namespace {

double plain_residual(const Reference& reference, const Decomposition& actual, std::size_t col) {
    double sum = 0;
    for (std::size_t row = 0; row < reference.a.rows; ++row) {
        Complex entry = -actual.s[col] * actual.u(row, col);
        for (std::size_t j = 0; j < reference.a.cols; ++j) {
            entry += reference.a(row, j) * actual.v(j, col);
        }
        sum += std::norm(entry / reference.scale());
    }
    return std::sqrt(sum);
}

double plain_distance_from_orthonormal(const Matrix& q, std::size_t col) {
    Worst worst;
    for (std::size_t other = 0; other <= col; ++other) {
        Complex sum = other == col ? -1 : 0;
        for (std::size_t row = 0; row < q.rows; ++row) {
            sum += std::conj(q(row, other)) * q(row, col);
        }
        worst.add(std::abs(sum), other);
    }
    return worst.error;
}

/// The squares of the singular values add up to those of the entries.
bool reference_keeps_the_norm(const Reference& reference) {
    const auto add_square = [scale = reference.scale()](long double sum, Complex value) {
        return sum + std::norm(value / scale);
    };
    const auto entries = reference.a.values.view();
    const long double of_entries =
        std::accumulate(entries.begin(), entries.end(), 0.0L, add_square);
    return std::fabs(std::accumulate(reference.singular.begin(), reference.singular.end(), 0.0L,
                                     add_square) -
                     of_entries) <= 1e-9 * of_entries;
}

/// Old builds of OpenBLAS are wrong on some CPUs. So plain loops go over what is disputed, and
/// nothing is blamed unless they agree that it is wrong.
void confirm(const Reference& reference, const Decomposition& actual, const Errors& errors,
             double allowed) {
    const auto is_refuted = [&](const Worst& worst,
                                const std::function<double(std::size_t)>& recompute) {
        return !(worst.error <= allowed) && recompute(worst.column) <= allowed / 2;
    };
    if (!reference_keeps_the_norm(reference) ||
        is_refuted(errors.residual,
                   [&](std::size_t col) { return plain_residual(reference, actual, col); }) ||
        is_refuted(
            errors.u,
            [&](std::size_t col) { return plain_distance_from_orthonormal(actual.u, col); }) ||
        is_refuted(errors.v, [&](std::size_t col) {
            return plain_distance_from_orthonormal(actual.v, col);
        })) {
        throw Error({.summary = "the CPU's own reference is wrong, so nothing can be judged",
                     .evidence = "OpenBLAS finds the factors wrong, and plain loops contradict it.",
                     .advice = "update OpenBLAS, or run with OPENBLAS_CORETYPE=Haswell"});
    }
}

/// One of the three outputs as real values, beside what the other two say that it should be.
struct OutputArray {
    std::string name;
    std::vector<std::size_t> shape;
    std::function<double(std::size_t)> value_at;
    std::function<Expectation(std::size_t)> expect;
};

/// A·V = U·S and Aᴴ·U = V·S: `scaled` is the left side, and `factor` the one on the right.
OutputArray factor_as_output(std::string name, const Matrix& factor, const Matrix& scaled,
                             const Reference& reference, const Decomposition& actual,
                             double allowed) {
    const std::size_t width = reference.is_complex ? 2 : 1;
    const auto part = [width](const Matrix& matrix, std::size_t i) {
        const Complex value = matrix.values[i / width];
        return i % width == 0 ? value.real() : value.imag();
    };
    OutputArray output{.name = std::move(name),
                       .shape = {factor.cols, factor.rows},
                       .value_at = [=, &factor](std::size_t i) { return part(factor, i); }};
    output.expect = [=, &scaled, &actual, scale = reference.scale()](std::size_t i) {
        const double s = actual.s[i / width / scaled.rows];
        // Where the singular value says nothing, an entry of a unit vector is still at most 1.
        const bool tells = s > allowed * scale && std::isfinite(part(scaled, i));
        return tells ? Expectation{part(scaled, i) / s, allowed * scale / s}
                     : Expectation{0, 1 + allowed};
    };
    if (reference.is_complex) {
        output.shape.push_back(2);
    }
    return output;
}

Evidence compare_output(ThreadPool& pool, const OutputArray& output, std::size_t count,
                        Dtype type) {
    return gather(pool, type, count, light_work_step, [&](Range range, Evidence& evidence) {
        const auto reject = [&](std::size_t i, Expectation expected) {
            evidence.add({.index = i,
                          .expected = expected,
                          .actual_bits = nearest_bits(type, output.value_at(i))});
        };
        compare_values(range, output.value_at, output.expect, reject, evidence);
    });
}

std::string broken_property(const Reference& reference, const Errors& errors, double allowed) {
    const auto sentence = [&](const std::string& what, const Worst& worst) {
        return fmt::format("{} by {} in column {}, where {} is allowed", what, brief(worst.error),
                           worst.column, brief(allowed));
    };
    if (!(errors.singular.error <= allowed)) {
        return std::isinf(errors.singular.error)
                   ? fmt::format("singular value {} is negative or out of order",
                                 errors.singular.column)
                   : sentence("S misses LAPACK's values", errors.singular);
    }
    if (!(errors.residual.error <= allowed)) {
        return sentence(reference.wide ? "Aᴴ·U misses V·S" : "A·V misses U·S", errors.residual);
    }
    const bool in_long = !(errors.u.error <= allowed);
    return sentence(
        in_long != reference.wide ? "U misses being orthonormal" : "V misses being orthonormal",
        in_long ? errors.u : errors.v);
}

}  // namespace

void report_wrong_factors(ThreadPool& pool, Result& result, const Reference& reference,
                          const Decomposition& actual, const Errors& errors, double allowed,
                          DiagnosisInput observed) {
    confirm(reference, actual, errors, allowed);
    Matrix scaled;
    OutputArray output{.name = "S",
                       .shape = {actual.s.size()},
                       .value_at = [&](std::size_t j) { return actual.s[j]; },
                       .expect =
                           [&](std::size_t j) {
                               return Expectation{reference.singular[j],
                                                  allowed * reference.scale()};
                           }};
    if (errors.singular.error <= allowed && actual.u.cols > 0) {
        const bool long_one = errors.v.error <= allowed ||
                              (!(errors.u.error <= errors.v.error) && !std::isnan(errors.v.error));
        scaled = long_one ? product(pool, reference.a, actual.v)
                          : adjoint_product(pool, reference.a, actual.u);
        output =
            factor_as_output(long_one != reference.wide ? "U" : "V", long_one ? actual.u : actual.v,
                             scaled, reference, actual, allowed);
        observed.column_major = true;
    }
    observed.shape = output.shape;
    const Evidence evidence = compare_output(pool, output, observed.size(), reference.type);
    observed.evidence = &evidence;
    observed.actual_bits_at = [&](std::size_t i) {
        return nearest_bits(reference.type, output.value_at(i));
    };
    if (errors.largest() <= allowed) {  // Only a guard zone or the solver's status is wrong.
        report_failure(result, observed);
        return;
    }
    if (evidence.mismatches > 0) {
        report_failure(result, observed, output.name);
        // Orthonormal factors that disagree in many places may each be right for another matrix.
        const bool both_are_sound = errors.u.error <= allowed && errors.v.error <= allowed;
        if (observed.column_major && both_are_sound && evidence.mismatches > actual.s.size()) {
            result.summary = broken_property(reference, errors, allowed);
            result.details.clear();
        } else if (std::isfinite(errors.largest())) {
            result.details.push_back(note(broken_property(reference, errors, allowed)));
        }
        return;
    }
    result.verdict = Verdict::fail;
    result.mismatches = 1;
    result.summary = broken_property(reference, errors, allowed);
    result.findings = {
        {.evidence =
             "The factors do not have the properties of an SVD, and no single value is to blame.",
         .advice = observed.from_file
                       ? "check the solver's info, and its tolerance and number of sweeps"
                       : "try another --algo, another version of cuSOLVER, and another GPU"}};
}

void add_metrics(Result& result, const Errors& errors, Dtype type, double allowed) {
    const double epsilon = epsilon_of(type);
    result.measure("singular_value_error_eps", errors.singular.error / epsilon);
    result.measure("residual_eps", errors.residual.error / epsilon);
    result.measure("orthogonality_eps", std::max(errors.u.error, errors.v.error) / epsilon);
    result.measure("threshold_eps", allowed / epsilon);
    result.measure("share_of_bound", errors.largest() / allowed);
}

}  // namespace gpudiag::svd
