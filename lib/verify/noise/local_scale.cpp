#include "lib/verify/noise/local_scale.hpp"

#include <algorithm>

#include "lib/verify/noise/residuals.hpp"
#include "lib/verify/signatures.hpp"

namespace gpudiag::noise {
namespace {

constexpr std::size_t probes_overall = std::size_t{1} << 16U;
constexpr std::size_t probes_per_line = 32;
constexpr std::size_t most_lines = std::size_t{1} << 18U;

/// A shorter line has too few values for a quartile that one outlier cannot move.
constexpr std::size_t shortest_line = 8;

/// Lines of one array differ by chance, and are small only from this ratio on.
constexpr double small_by = 16;

/// From here on, magnitudes are masks such as -1e4, -1e9 or FLT_MAX: nearly one huge number, far
/// from all the others. There may be more of them than of the values. `values` is sorted by
/// magnitude.
double least_mask(std::span<const double> values) {
    constexpr double gap = 64;
    double least = HUGE_VAL;
    while (!values.empty() && (values.back() <= -1e3 || values.back() >= 6e4)) {
        const double half = std::fabs(values.back()) / 2;
        const auto rest = std::ranges::partition_point(
            values, [&](double value) { return std::fabs(value) < half; });
        if (rest == values.begin() || gap * std::fabs(*std::prev(rest)) > half) {
            break;
        }
        least = half;
        values = {values.begin(), rest};
    }
    return least;
}

bool is_telling(double value, double least_mask) {
    return value != 0 && std::fabs(value) < least_mask;
}

/// A row or a column.
struct LineFigures {
    double size = 0;      ///< The upper quartile of its magnitudes; 0 if it has too few.
    double error = 0;     ///< The result's largest among the values up to that size.
    bool is_zero = true;  ///< The result has nothing else there.
};

LineFigures figures_of(const Array& array, const Array& result, double masks, std::size_t first,
                       std::size_t length, std::size_t stride) {
    std::vector<std::size_t> places;
    std::vector<double> magnitudes;
    for (const std::size_t i : signature::probes_in({0, length}, probes_per_line)) {
        if (const double value = array.at(first + (i * stride)); is_telling(value, masks)) {
            places.push_back(first + (i * stride));
            magnitudes.push_back(std::fabs(value));
        }
    }
    if (places.size() < shortest_line / 2) {
        return {};
    }
    LineFigures line{.size = quantile(magnitudes, 0.75)};
    for (std::size_t i = 0; i < places.size(); ++i) {
        const double got = result.at(places[i]);
        line.is_zero = line.is_zero && got == 0;
        if (magnitudes[i] <= line.size) {
            line.error = std::fmax(line.error, std::fabs(got - array.at(places[i])));
        }
    }
    return line;
}

/// The least scale that small lines may have. If they were left by cancelling, all would have the
/// errors of large sums, so the better ones among them set it.
double least_scale(std::span<const LineFigures> lines, double overall, Dtype type) {
    std::vector<double> errors;
    for (const LineFigures& line : lines) {
        if (line.size > 0 && small_by * line.size < overall && !line.is_zero) {
            errors.push_back(line.error);
        }
    }
    const NumberFormat format = format_of(type);
    const double u = format.unit_roundoff();
    // A narrow type's values were computed in fp32, and a wide type's subnormals may be flushed.
    const double by_type = format.bytes < 4 || type == Dtype::tf32
                               ? 16 * overall * format_of(Dtype::fp32).unit_roundoff() / u
                               : format.smallest_normal() / u;
    return std::max(by_type, errors.empty() ? overall / 64 : quantile(errors, 0.25) / u);
}

/// What the overall scale is multiplied by on each line.
std::vector<double> factors_of(std::span<const LineFigures> lines, double overall, double least) {
    std::vector<double> factors;
    for (const LineFigures& line : lines) {
        const double scale = line.size >= overall
                                 ? line.size
                                 : std::min(overall, std::max(small_by * line.size, least));
        factors.push_back(line.size > 0 && overall > 0 ? std::min(scale / overall, 0x1p200) : 1);
    }
    return factors;
}

}  // namespace

std::size_t row_width(const Array& array) {
    std::size_t width = 1;
    for (const std::size_t extent : array.shape) {
        width = extent > 1 ? extent : width;
    }
    return width * (array.is_complex ? 2 : 1);
}

LocalScale::LocalScale(ThreadPool& pool, const Array& array, const Array& result, Dtype type) {
    const std::size_t count = array.values();
    std::vector<double> sample;
    for (const std::size_t i : signature::probes_in({0, count}, probes_overall)) {
        if (const double value = array.at(i); is_telling(value, HUGE_VAL)) {
            sample.push_back(value);
        }
    }
    std::ranges::sort(sample, {}, [](double value) { return std::fabs(value); });
    const double masks = least_mask(sample);
    std::erase_if(sample, [&](double value) { return !is_telling(value, masks); });
    std::ranges::transform(sample, sample.begin(), [](double value) { return std::fabs(value); });
    // Where most values are near zero, as after a GELU, the sums are those of the larger ones.
    const double quartile = quantile(sample, 0.75);
    overall_ = std::clamp(quantile(sample, 0.95) / 2, quartile, 4 * quartile);

    constexpr std::size_t piece_of_a_list = 256;
    const std::size_t width = row_width(array);
    const std::size_t unit = width == count ? piece_of_a_list : width;
    row_step_ = round_up(std::max(shortest_line, ceil_div(count, most_lines)), unit);
    std::vector<LineFigures> lines(ceil_div(count, row_step_));
    pool.for_each(lines.size(), [&](std::size_t row) {
        lines[row] = figures_of(array, result, masks, row * row_step_,
                                piece_of(count, row_step_, row).size(), 1);
    });
    rows_ = factors_of(lines, overall_, least_scale(lines, overall_, type));
    if (width <= most_lines && count / width >= shortest_line) {
        lines.resize(width);
        pool.for_each(width, [&](std::size_t column) {
            lines[column] = figures_of(array, result, masks, column, count / width, width);
        });
        // Lowered along both axes, it could fall below the least.
        const bool may_lower = std::ranges::min(rows_) >= 1;
        columns_ =
            factors_of(lines, overall_, may_lower ? least_scale(lines, overall_, type) : overall_);
    }
}

void LocalScale::read(std::size_t first, std::span<double> into) const {
    std::size_t column = first % columns_.size();
    for (std::size_t i = 0; i < into.size();) {
        const std::size_t row = (first + i) / row_step_;
        const double of_row = overall_ * rows_[row];
        for (const std::size_t end = std::min(into.size(), ((row + 1) * row_step_) - first);
             i < end; ++i) {
            into[i] = of_row * columns_[column];
            column = column + 1 == columns_.size() ? 0 : column + 1;
        }
    }
}

void LocalScale::raise_to(double scale) {
    if (scale > overall_) {
        for (std::vector<double>* factors : {&rows_, &columns_}) {
            std::ranges::transform(*factors, factors->begin(), [&](double factor) {
                return std::max(1.0, factor * overall_ / scale);
            });
        }
        overall_ = scale;
    }
}

}  // namespace gpudiag::noise
