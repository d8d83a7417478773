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

}  // namespace

std::size_t row_width(const Array& array) {
    const auto last = std::find_if(array.shape.rbegin(), array.shape.rend(),
                                   [](std::size_t extent) { return extent > 1; });
    return (last != array.shape.rend() ? *last : 1) * (array.is_complex ? 2 : 1);
}

LocalScale::LocalScale(ThreadPool& pool, const Array& array) {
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

    const auto factor_of = [&](std::size_t first, std::size_t length, std::size_t stride) {
        std::vector<double> magnitudes;
        for (const std::size_t i : signature::probes_in({0, length}, probes_per_line)) {
            if (const double value = array.at(first + (i * stride)); is_telling(value, masks)) {
                magnitudes.push_back(std::fabs(value));
            }
        }
        const bool has_enough = magnitudes.size() >= shortest_line / 2 && overall_ > 0;
        return has_enough
                   ? std::clamp(quantile(std::move(magnitudes), 0.75) / overall_, 1.0, 0x1p200)
                   : 1.0;
    };

    constexpr std::size_t piece_of_a_list = 256;
    const std::size_t width = row_width(array);
    const std::size_t unit = width == count ? piece_of_a_list : width;
    row_step_ = round_up(std::max(shortest_line, ceil_div(count, most_lines)), unit);
    rows_.resize(ceil_div(count, row_step_));
    pool.for_ranges(rows_.size(), 1024, [&](Range range) {
        for (std::size_t row = range.begin; row < range.end; ++row) {
            rows_[row] = factor_of(row * row_step_, piece_of(count, row_step_, row).size(), 1);
        }
    });
    if (width <= most_lines && count / width >= shortest_line) {
        columns_.resize(width);
        pool.for_ranges(width, 1024, [&](Range range) {
            for (std::size_t column = range.begin; column < range.end; ++column) {
                columns_[column] = factor_of(column, count / width, width);
            }
        });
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
