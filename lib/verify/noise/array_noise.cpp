#include "lib/verify/noise/array_noise.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/arrays/bad_input.hpp"
#include "lib/base/text.hpp"

namespace gpudiag::noise {
namespace {

/// Narrow types are summed in fp32, and have little more than their own few roundings. In wide ones
/// the sums make the noise.
bool is_narrow(const NumberFormat& format) {
    return format.fraction_bits < format_of(Dtype::fp32).fraction_bits;
}

/// The worst of a right array's errors lies within so many times their level. Normal errors would
/// need 6; those of real kernels have longer tails.
constexpr double worst_over_level = 14;

/// A right kernel may be this much worse than a trusted one, which is often correctly rounded.
constexpr double worse_than_trusted = 4;

/// The median of |x| for a normal x of level 1.
constexpr double median_size = 0.674;

/// What the type alone allows. docs/accuracy.md has the measurements behind the figures.
Limits limits_of(Dtype type, bool has_one_sign) {
    const double u = format_of(type).unit_roundoff();
    Limits limits{.yardstick = fmt::format("rounding in {}", name_of(type)),
                  .to_decide = std::string(info_of(Cause::inconclusive).advice)};
    if (is_narrow(format_of(type))) {
        // Fused kernels stay below 0.8, and chains that round each step reach 1.7. Sums that are
        // kept in the type begin at 1.2.
        limits.level = {1.1, 3};
        // One constant or one shared sum that was rounded to the type gives a factor of up to u.
        limits.growth = limits.shrinkage = {std::min(0.1 * u, 0.002), std::min(0.9 * u, 0.003)};
        // A tensor core's long sums of one sign come out up to 2^-12 too small.
        limits.shrinkage.right = std::max(limits.shrinkage.right, has_one_sign ? 0x1p-12 : 0);
        limits.offset = {0.15, 1};
        return limits;
    }
    // A sum of k terms in order has a level of 0.3·√k, and TF32 one of 4,000. But where the terms
    // have one sign, TF32's errors shrink as those of the sums grow, and the two meet at about 350.
    const double most_of_a_sum = has_one_sign ? 352 : 1000;
    limits.level = {100, most_of_a_sum};
    limits.growth = limits.shrinkage = {(has_one_sign ? 352 : 100) * u, most_of_a_sum * u};
    limits.offset = limits.level;
    return limits;
}

/// The part of the level that does not come from rounding the answer to the type, once.
double inner_level(std::span<const Residual> residuals, Dtype type) {
    std::vector<Residual> rounded(residuals.begin(), residuals.end());
    std::ranges::for_each(rounded, [&](Residual& residual) {
        residual.error = round_to(type, residual.value) - residual.value;
    });
    return std::sqrt(
        std::max(0.0, std::pow(level_of(residuals), 2) - std::pow(level_of(rounded), 2)));
}

/// With an exact answer there is a yardstick, and so little room for doubt.
Limits limits_beside(Limits limits, std::span<const Residual> trusted, std::size_t width,
                     Dtype type, const std::string& name) {
    const auto widen = [](Limit& limit, double of_trusted) {
        limit.right = std::max(limit.right, worse_than_trusted * std::fabs(of_trusted));
        limit.wrong = std::max(limit.wrong, limit.right);
    };
    const double factor = common_factor(trusted, width).value;
    // Three times the level of one rounding is allowed however good the trusted result is.
    const double least_level = is_narrow(format_of(type)) ? 1 : limits.level.right;
    limits.level.right = std::hypot(least_level, worse_than_trusted * inner_level(trusted, type));
    widen(limits.growth, factor);
    widen(limits.shrinkage, factor);
    widen(limits.offset, common_offset(trusted, width).value);
    limits.level.wrong = limits.level.right;
    limits.lines_decide = true;
    limits.yardstick = fmt::format("rounding, given the error of {} itself", shown_name(name));
    limits.to_decide = "compare more values, in many rows and columns";
    return limits;
}

/// For errors of this level; and never less than what separates right sums of 2,000 terms from
/// TF32. There the two parts add up to 352 u: right sums of equal terms differ by up to 305 u, and
/// the worst of 150×150 in TF32 by 540 u.
compare::Tolerance tolerance_for(double level, const Precision& precision) {
    const NumberFormat format = format_of(precision.type);
    const double u = format.unit_roundoff();
    const double worst = worst_over_level * level / 2;
    return {.relative = std::max(is_narrow(format) ? 4.0 : 64.0, worst) * u,
            .absolute = std::max(2.0, worst) * format.spacing_at(0),
            .of_scale = std::max(is_narrow(format) ? 2.0 : 288.0, worst) * u,
            .exact_up_to = precision.exact_up_to};
}

std::vector<Residual> residuals_of(const Array& reference, const Array& result,
                                   const LocalScale& scale, Dtype type) {
    const NumberFormat format = format_of(type);
    std::vector<Residual> residuals;
    for (const Range run : runs_to_sample(result.values())) {
        for (std::size_t i = run.begin; i < run.end; ++i) {
            const double value = reference.at(i);
            const double got = result.at(i);
            // A zero for a subnormal is right, or flushed, and either way no rounding noise.
            if (!std::isfinite(got - value) ||
                (got == 0 && std::fabs(value) < format.smallest_normal())) {
                continue;
            }
            const double size =
                std::max((std::fabs(value) / 2) + (scale.at(i) / 2), format.smallest_normal());
            const double printed = reference.print_error(value) + result.print_error(got);
            residuals.push_back(
                {i, value, got - value,
                 (format.unit_roundoff() * size) + (is_narrow(format) ? printed : printed / 100)});
        }
    }
    return residuals;
}

/// The level that most of the errors have, which a minority of wrong values cannot raise. In a
/// narrow type most errors may be 0, and then the share of those that are not tells it.
double usual_level(std::span<const Residual> residuals) {
    double squares = 0;
    for (const Residual& residual : residuals) {
        squares += std::pow(std::min(residual.size(), 2.0), 2);
    }
    const double of_single_steps =
        std::sqrt(squares / static_cast<double>(std::max<std::size_t>(residuals.size(), 1)));
    // A handful of values cannot vouch for each other.
    constexpr std::size_t fewest_values = 8;
    return residuals.size() < fewest_values
               ? 0
               : std::max(quantile_of_sizes(residuals, 0.5) / median_size,
                          std::min(of_single_steps, 1.0));
}

/// An inverse times its matrix, or the spectrum of a tone, has a few peaks, and all else is what is
/// left of their cancelling, with noise of their size. If the errors fit that, raises the scale,
/// and returns the highest peak.
std::optional<double> allow_for_peaks(std::span<const Residual> residuals, LocalScale& scale,
                                      Dtype type) {
    const double peak =
        std::ranges::max(residuals, {}, [](const Residual& r) { return std::fabs(r.value); }).value;
    if (peak <= -1e4 || peak >= 1e7 || peak == 0) {
        return std::nullopt;  // A mask, or an outlier.
    }
    double values = 0;
    double errors = 0;
    for (const Residual& residual : residuals) {
        values += std::pow(residual.value / peak, 2);
        errors += std::pow(residual.error / peak, 2);
    }
    const double rms = std::fabs(peak) * std::sqrt(values / static_cast<double>(residuals.size()));
    constexpr double most_level = 32;
    if (std::sqrt(errors / values) > most_level * format_of(type).unit_roundoff() ||
        rms < 4 * scale.overall()) {
        return std::nullopt;
    }
    scale.raise_to(rms);
    return std::fabs(peak);
}

}  // namespace

ArrayNoise measure_noise(ThreadPool& pool, const Compared& arrays, const Precision& precision) {
    const Array& reference = *arrays.reference;
    const Dtype type = precision.type;
    const bool narrow = is_narrow(format_of(type));
    const std::size_t width = row_width(reference);

    ArrayNoise noise{.scale = LocalScale(pool, reference)};
    std::vector<Residual> residuals = residuals_of(reference, *arrays.actual, noise.scale, type);
    const bool has_one_sign = std::ranges::all_of(residuals, [&](const Residual& residual) {
        return residual.value * residuals.front().value > 0;
    });

    Limits limits = limits_of(type, has_one_sign);
    double trusted_level = 0;
    std::optional<Objection> doubt;
    if (arrays.trusted != nullptr) {
        const std::vector<Residual> trusted =
            residuals_of(reference, *arrays.trusted, noise.scale, type);
        limits = limits_beside(limits, trusted, width, type, arrays.trusted->name);
        trusted_level = worse_than_trusted * quantile_of_sizes(trusted, 0.999) / worst_over_level;
        const double u = format_of(type).unit_roundoff();
        const double off = u * quantile_of_sizes(trusted, 0.75);
        if (off > std::max(0.05, 2 * u)) {
            doubt = inconclusive(
                fmt::format("{} is itself about {} from {}, which is too far to be a yardstick.",
                            shown_name(arrays.trusted->name), percent(std::min(off, 1.0)),
                            shown_name(reference.name)),
                "check that both were computed from the same inputs");
        }
    } else if (!narrow && level_of(residuals) > limits.level.right / 2) {
        const Estimate factor = common_factor(residuals, width);
        const bool is_scaled = level_of(residuals, factor.value) <= limits.level.right;
        if (const auto peak =
                is_scaled ? std::nullopt : allow_for_peaks(residuals, noise.scale, type)) {
            residuals = residuals_of(reference, *arrays.actual, noise.scale, type);
            if (*peak >= 1e4) {
                doubt =
                    inconclusive(fmt::format("The errors are too large for most of the values, and "
                                             "are rounding only if those "
                                             "are what is left of sums as large as the peak of {}.",
                                             brief(*peak)),
                                 limits.to_decide);
            }
        }
    }

    noise.assessment = assess(residuals, width, limits);
    if (doubt &&
        !(noise.assessment.objection && noise.assessment.objection->verdict == Verdict::fail)) {
        noise.assessment.objection = doubt;
    }
    const double level = usual_level(residuals);
    // Two correctly rounded results of different sums have this level at most.
    constexpr double plain_level = 0.4;
    noise.plain = tolerance_for(std::max(plain_level, trusted_level), precision);
    const bool may_widen =
        level <= limits.level.wrong && (narrow || !has_one_sign || arrays.trusted != nullptr);
    noise.fitted =
        may_widen ? tolerance_for(std::max(level, trusted_level), precision) : noise.plain;
    return noise;
}

}  // namespace gpudiag::noise
