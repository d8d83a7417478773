#include "lib/verify/noise/residuals.hpp"

#include <algorithm>
#include <optional>

#include "lib/base/dtype.hpp"

namespace gpudiag::noise {
namespace {

/// With fewer groups than this, their scatter says too little about a standard error.
constexpr std::size_t fewest_groups = 8;

/// Sums by group. Groups may share a slot, which only makes larger groups of them.
class GroupSums {
public:
    void add(std::uint64_t key, double term) {
        const std::size_t slot = (key * 0x9e37'79b9'7f4a'7c15) >> (64U - slot_bits);
        sums_[slot] += term;
        used_[slot] = true;
    }

    /// The variance of the sum of all terms, if there are groups enough.
    [[nodiscard]] std::optional<double> variance() const {
        const auto groups = static_cast<double>(std::ranges::count(used_, true));
        double squares = 0;
        for (const double sum : sums_) {
            squares += sum * sum;
        }
        return groups >= fewest_groups ? std::optional(squares * groups / (groups - 1))
                                       : std::nullopt;
    }

private:
    static constexpr unsigned slot_bits = 12;
    std::vector<double> sums_ = std::vector<double>(std::size_t{1} << slot_bits);
    std::vector<bool> used_ = std::vector<bool>(sums_.size());
};

/// Regresses error / noise on `regressor(residual)`, through the origin.
template <class Regressor>
Estimate regress(std::span<const Residual> residuals, std::size_t width, Regressor regressor) {
    double products = 0;
    double squares = 0;
    for (const Residual& residual : residuals) {
        const double x = regressor(residual);
        products += x * residual.error / residual.noise;
        squares += x * x;
    }
    if (!(squares > 0)) {
        return {};
    }
    Estimate estimate{.value = products / squares};
    GroupSums rows;
    GroupSums columns;
    GroupSums equals;
    for (const Residual& residual : residuals) {
        const double x = regressor(residual);
        const double term = x * ((residual.error / residual.noise) - (estimate.value * x));
        rows.add(residual.index / width, term);
        columns.add(residual.index % width, term);
        equals.add(bits_of(residual.value), term);
    }
    if (const auto by_value = equals.variance()) {
        const auto by_row = rows.variance();
        const auto by_column = columns.variance();
        estimate.standard_error =
            std::sqrt(std::max({*by_value, by_row.value_or(0), by_column.value_or(0)})) / squares;
        estimate.spans_lines = by_row && by_column;
    }
    return estimate;
}

}  // namespace

std::vector<Range> runs_to_sample(std::size_t count) {
    constexpr std::size_t runs = 1024;
    constexpr std::size_t length = 1024;
    if (count <= runs * length) {
        return {{0, count}};
    }
    std::vector<Range> sample(runs);
    for (std::size_t run = 0; run < runs; ++run) {
        const std::size_t begin = (count - length) * run / (runs - 1);
        sample[run] = {begin, begin + length};
    }
    return sample;
}

double quantile(std::vector<double> values, double share) {
    if (values.empty()) {
        return 0;
    }
    const auto place = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
    std::ranges::nth_element(values, place);
    return *place;
}

double quantile_of_sizes(std::span<const Residual> residuals, double share) {
    std::vector<double> sizes(residuals.size());
    std::ranges::transform(residuals, sizes.begin(), &Residual::size);
    return quantile(std::move(sizes), share);
}

double level_of(std::span<const Residual> residuals, double factor) {
    double squares = 0;
    for (const auto& [index, value, error, noise] : residuals) {
        const double size = (error - (factor * value)) / noise;
        squares += size * size;
    }
    return residuals.empty() ? 0 : std::sqrt(squares / static_cast<double>(residuals.size()));
}

Estimate common_factor(std::span<const Residual> residuals, std::size_t width) {
    return regress(residuals, width,
                   [](const Residual& residual) { return residual.value / residual.noise; });
}

Estimate common_offset(std::span<const Residual> residuals, std::size_t width) {
    return regress(residuals, width, [](const Residual& /*residual*/) { return 1.0; });
}

}  // namespace gpudiag::noise
