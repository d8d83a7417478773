#include "checks/svd/judgement.hpp"

#include <fmt/format.h>

#include <numeric>

#include "checks/core/comparison.hpp"
#include "checks/diagnosis/diagnosis.hpp"
#include "checks/svd/thresholds.hpp"
#include "kernels/base/text.hpp"

namespace gpudiag::svd {
namespace {

double plain_residual(const Truth& truth, const Decomposition& claim, std::size_t col) {
    double sum = 0;
    for (std::size_t row = 0; row < truth.a.rows; ++row) {
        Complex entry = -claim.s[col] * claim.u(row, col);
        for (std::size_t j = 0; j < truth.a.cols; ++j) {
            entry += truth.a(row, j) * claim.v(j, col);
        }
        sum += std::norm(entry / truth.scale());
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
bool reference_keeps_the_norm(const Truth& truth) {
    const auto add_square = [scale = truth.scale()](long double sum, Complex value) {
        return sum + std::norm(value / scale);
    };
    const auto entries = truth.a.values.view();
    const long double of_entries =
        std::accumulate(entries.begin(), entries.end(), 0.0L, add_square);
    return std::fabs(
               std::accumulate(truth.singular.begin(), truth.singular.end(), 0.0L, add_square) -
               of_entries) <= 1e-9 * of_entries;
}

/// Old builds of OpenBLAS are wrong on some CPUs. So plain loops go over what is disputed, and
/// nothing is blamed unless they agree that it is wrong.
void confirm(const Truth& truth, const Decomposition& claim, const Errors& errors, double allowed) {
    const auto is_refuted = [&](const Worst& worst,
                                const std::function<double(std::size_t)>& recompute) {
        return !(worst.error <= allowed) && recompute(worst.column) <= allowed / 2;
    };
    if (!reference_keeps_the_norm(truth) ||
        is_refuted(errors.residual,
                   [&](std::size_t col) { return plain_residual(truth, claim, col); }) ||
        is_refuted(
            errors.u,
            [&](std::size_t col) { return plain_distance_from_orthonormal(claim.u, col); }) ||
        is_refuted(errors.v, [&](std::size_t col) {
            return plain_distance_from_orthonormal(claim.v, col);
        })) {
        throw Error({.summary = "the CPU's own reference is wrong, so nothing can be judged",
                     .evidence = "OpenBLAS finds the factors wrong, and plain loops contradict it.",
                     .advice = "update OpenBLAS, or run with OPENBLAS_CORETYPE=Haswell"});
    }
}

/// One of the three outputs as real values, beside what the other two say that it should be.
struct Accused {
    std::string name;
    std::vector<std::size_t> shape;
    std::function<double(std::size_t)> value_at;
    std::function<Expectation(std::size_t)> expect;
};

/// A·V = U·S and Aᴴ·U = V·S: `scaled` is the left side, and `factor` the one on the right.
Accused accuse_factor(std::string name, const Matrix& factor, const Matrix& scaled,
                      const Truth& truth, const Decomposition& claim, double allowed) {
    const std::size_t width = truth.is_complex ? 2 : 1;
    const auto part = [width](const Matrix& matrix, std::size_t i) {
        const Complex value = matrix.values[i / width];
        return i % width == 0 ? value.real() : value.imag();
    };
    Accused accused{.name = std::move(name),
                    .shape = {factor.cols, factor.rows},
                    .value_at = [=, &factor](std::size_t i) { return part(factor, i); }};
    accused.expect = [=, &scaled, &claim, scale = truth.scale()](std::size_t i) {
        const double s = claim.s[i / width / scaled.rows];
        // Where the singular value says nothing, an entry of a unit vector is still at most 1.
        const bool tells = s > allowed * scale && std::isfinite(part(scaled, i));
        return tells ? Expectation{part(scaled, i) / s, allowed * scale / s}
                     : Expectation{0, 1 + allowed};
    };
    if (truth.is_complex) {
        accused.shape.push_back(2);
    }
    return accused;
}

Evidence evidence_against(ThreadPool& pool, const Accused& accused, std::size_t count, Dtype type) {
    return gather(pool, type, count, light_work_step, [&](Range range, Evidence& evidence) {
        const auto reject = [&](std::size_t i, Expectation expected) {
            evidence.add({.index = i,
                          .expected = expected,
                          .actual_bits = nearest_bits(type, accused.value_at(i))});
        };
        examine_values(range, accused.value_at, accused.expect, reject, evidence);
    });
}

std::string broken_property(const Truth& truth, const Errors& errors, double allowed) {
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
        return sentence(truth.wide ? "Aᴴ·U misses V·S" : "A·V misses U·S", errors.residual);
    }
    const bool in_long = !(errors.u.error <= allowed);
    return sentence(
        in_long != truth.wide ? "U misses being orthonormal" : "V misses being orthonormal",
        in_long ? errors.u : errors.v);
}

}  // namespace

void report_wrong_factors(ThreadPool& pool, Result& result, const Truth& truth,
                          const Decomposition& claim, const Errors& errors, double allowed,
                          Clues clues) {
    confirm(truth, claim, errors, allowed);
    Matrix scaled;
    Accused accused{
        .name = "S",
        .shape = {claim.s.size()},
        .value_at = [&](std::size_t j) { return claim.s[j]; },
        .expect =
            [&](std::size_t j) { return Expectation{truth.singular[j], allowed * truth.scale()}; }};
    if (errors.singular.error <= allowed && claim.u.cols > 0) {
        const bool long_one = errors.v.error <= allowed ||
                              (!(errors.u.error <= errors.v.error) && !std::isnan(errors.v.error));
        scaled =
            long_one ? product(pool, truth.a, claim.v) : adjoint_product(pool, truth.a, claim.u);
        accused = accuse_factor(long_one != truth.wide ? "U" : "V", long_one ? claim.u : claim.v,
                                scaled, truth, claim, allowed);
        clues.column_major = true;
    }
    clues.shape = accused.shape;
    const Evidence evidence = evidence_against(pool, accused, clues.size(), truth.type);
    clues.evidence = &evidence;
    clues.actual_bits_at = [&](std::size_t i) {
        return nearest_bits(truth.type, accused.value_at(i));
    };
    if (errors.largest() <= allowed) {  // Only a guard zone or the solver's status is wrong.
        report_failure(result, clues);
        return;
    }
    if (evidence.mismatches > 0) {
        report_failure(result, clues, accused.name);
        // Orthonormal factors that disagree in many places may each be right for another matrix.
        const bool both_are_sound = errors.u.error <= allowed && errors.v.error <= allowed;
        if (clues.column_major && both_are_sound && evidence.mismatches > claim.s.size()) {
            result.summary = broken_property(truth, errors, allowed);
            result.details.clear();
        } else if (std::isfinite(errors.largest())) {
            result.details.push_back(note(broken_property(truth, errors, allowed)));
        }
        return;
    }
    result.verdict = Verdict::fail;
    result.mismatches = 1;
    result.summary = broken_property(truth, errors, allowed);
    result.findings = {
        {.evidence =
             "The factors do not have the properties of an SVD, and no single value is to blame.",
         .advice = clues.from_file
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
