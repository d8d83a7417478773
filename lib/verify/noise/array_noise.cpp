#include "lib/verify/noise/array_noise.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/arrays/bad_input.hpp"
#include "lib/base/text.hpp"
#include "lib/verify/noise/array_limits.hpp"
#include "lib/verify/noise/lines.hpp"

namespace gpudiag::noise {
namespace {

/// The worst of a right array's errors lies within so many times their level. Normal errors would
/// need 6; those of real kernels have longer tails.
constexpr double worst_over_level = 14;

/// The median of |x| for a normal x of level 1.
constexpr double median_size = 0.674;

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
            // The limits of a wide type are a hundred times those of a narrow one, and printing's
            // are not.
            const double printed = (reference.print_error(value) + result.print_error(got)) /
                                   (is_narrow(format) ? 1 : 100);
            // Among subnormals one step is a large share of the value, as a last printed digit is
            // of a small one, and neither says anything of a factor.
            const double step =
                std::max(format.spacing_at(0), got == 0 ? result.print_error(0) : 0);
            const double error =
                std::fabs(got - value) <= step + (value == 0 ? reference.print_error(0) : 0)
                    ? 0
                    : got - value;
            residuals.push_back({i, value, error, (format.unit_roundoff() * size) + printed});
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
    if (residuals.size() < fewest_values) {
        return 0;
    }
    // After an exponential the errors are shares of the values, and show only in the largest.
    std::vector<Residual> largest(residuals.begin(), residuals.end());
    const auto end =
        largest.begin() + static_cast<std::ptrdiff_t>(std::max(fewest_values, largest.size() / 20));
    std::ranges::nth_element(largest, end - 1, std::greater(), [](const Residual& residual) {
        return std::fabs(residual.value) / residual.noise;
    });
    const double median =
        std::max(quantile_of_sizes(residuals, 0.5), quantile_of_sizes({largest.begin(), end}, 0.5));
    return std::max(median / median_size, std::min(of_single_steps, 1.0));
}

/// An inverse times its matrix, or the spectrum of a tone, has a few peaks, and all else is what is
/// left of their cancelling, with noise of their size. If the errors fit that, raises the scale,
/// and returns the highest peak.
std::optional<double> allow_for_peaks(std::span<const Residual> residuals, std::size_t width,
                                      const Limits& limits, LocalScale& scale, Dtype type) {
    if (level_of(residuals, common_factor(residuals, width).value) <= limits.level.right / 2 ||
        quantile_of_sizes(residuals, 0.5) <= limits.level.right / 10) {
        return std::nullopt;
    }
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

/// A peak that is very high may as well be an outlier, which excuses nothing.
std::optional<Objection> doubt_of_peak(double peak, const Limits& limits) {
    if (peak < 1e4) {
        return std::nullopt;
    }
    return inconclusive(
        fmt::format(
            "The errors are too large for most of the values, and are rounding only if those "
            "are what is left of sums as large as the peak of {}.",
            brief(peak)),
        limits.to_decide);
}

std::optional<Objection> doubt_of_yardstick(const Compared& arrays,
                                            std::span<const Residual> of_trusted, Dtype type) {
    const double u = format_of(type).unit_roundoff();
    const double off = u * quantile_of_sizes(of_trusted, 0.75);
    if (off <= std::max(0.05, 2 * u)) {
        return std::nullopt;
    }
    return inconclusive(
        fmt::format("{} is itself about {} from {}, which is too far to be a yardstick.",
                    shown_name(arrays.trusted->name), percent(std::min(off, 1.0)),
                    shown_name(arrays.reference->name)),
        "check that both were computed from the same inputs");
}

/// A cast that drops bits leaves each exact value's neighbour towards zero. A common factor just
/// below 1 errs to that side too, but does not hit that very neighbour 99 times in 100.
std::optional<Objection> object_to_truncation(std::span<const Residual> residuals, Dtype type) {
    std::size_t normal = 0;
    std::size_t telling = 0;  // Values that rounding would have taken away from zero.
    std::size_t truncated = 0;
    for (const Residual& residual : residuals) {
        if (std::fabs(residual.value) < format_of(type).smallest_normal()) {
            continue;
        }
        ++normal;
        const double step = format_of(type).spacing_at(residual.value);
        const double cut = std::trunc(residual.value / step) * step;
        telling += cut != round_to(type, residual.value) ? 1 : 0;
        truncated += round_to(type, residual.value + residual.error) == cut ? 1 : 0;
    }
    if (telling < std::max<std::size_t>(64, normal / 4) || 100 * truncated < 99 * normal) {
        return std::nullopt;
    }
    return Objection{.summary = "the values were cut off, not rounded",
                     .finding = {.cause = Cause::reduced_precision,
                                 .evidence = fmt::format(
                                     "The values are the exact ones with the bits that {} has no "
                                     "room for dropped, so they all err towards zero.",
                                     name_of(type)),
                                 .advice = "round to nearest when you convert, as __float2half_rn "
                                           "and __float2bfloat16_rn do"}};
}

}  // namespace

ArrayNoise measure_noise(ThreadPool& pool, const Compared& arrays, const Precision& precision) {
    const auto& [reference, actual, trusted] = arrays;
    const Dtype type = precision.type;
    const bool is_wide = !is_narrow(format_of(type));
    const std::size_t width = row_width(*reference);

    ArrayNoise noise{
        .scale = LocalScale(pool, *reference, trusted != nullptr ? *trusted : *actual, type)};
    std::vector<Residual> residuals = residuals_of(*reference, *actual, noise.scale, type);
    const Sums sums = sums_behind(residuals);
    Limits limits = limits_of(type, sums);
    double trusted_level = 0;
    std::optional<Objection> doubt;
    if (trusted != nullptr) {
        const std::vector<Residual> of_trusted =
            residuals_of(*reference, *trusted, noise.scale, type);
        limits = limits_beside(limits, of_trusted, width, type, trusted->name);
        trusted_level =
            worse_than_trusted * quantile_of_sizes(of_trusted, 0.999) / worst_over_level;
        doubt = doubt_of_yardstick(arrays, of_trusted, type);
    } else if (const auto peak = is_wide
                                     ? allow_for_peaks(residuals, width, limits, noise.scale, type)
                                     : std::nullopt) {
        residuals = residuals_of(*reference, *actual, noise.scale, type);
        doubt = doubt_of_peak(*peak, limits);
    }

    noise.assessment = assess(residuals, width, limits);
    if (auto truncation = trusted != nullptr && !is_wide && noise.assessment.objection
                              ? object_to_truncation(residuals, type)
                              : std::nullopt) {
        noise.assessment.objection = std::move(truncation);
    }
    if (doubt &&
        (!noise.assessment.objection || noise.assessment.objection->verdict != Verdict::fail)) {
        noise.assessment.objection = doubt;
    }
    // Where terms have one sign, TF32's errors average out until they are as small as those of long
    // sums, and only their pattern tells the two apart.
    noise.operands_were_rounded = is_wide && sums == Sums::one_sign && trusted == nullptr &&
                                  are_sums_of_line_errors(residuals, width);
    const double level = sums == Sums::constant ? level_of(residuals) : usual_level(residuals);
    // Two correctly rounded results of different sums have this level at most.
    constexpr double plain_level = 0.4;
    noise.plain = tolerance_for(std::max(plain_level, trusted_level), precision);
    const bool may_widen = level <= limits.level.wrong && !noise.operands_were_rounded;
    noise.fitted =
        may_widen ? tolerance_for(std::max(level, trusted_level), precision) : noise.plain;
    return noise;
}

}  // namespace gpudiag::noise
