#include "apps/gpudiag/render/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "apps/gpudiag/render/layout.hpp"
#include "kernels/base/text.hpp"

namespace gpudiag {
namespace {

constexpr double smallest_shown = 1e-5;

double exponent_of(double value) { return std::log10(std::max(value, smallest_shown)); }

}  // namespace

LogAxis::LogAxis(const Series& series)
    : lowest(static_cast<int>(std::floor(exponent_of(std::ranges::min(series.median))))),
      highest(std::max(lowest + 1,
                       static_cast<int>(std::ceil(exponent_of(std::ranges::max(series.peak)))))) {}

double LogAxis::place_of(double value) const {
    return (exponent_of(value) - lowest) / (highest - lowest);
}

std::vector<std::string> chart(const Series& series, std::size_t width) {
    constexpr std::size_t margin = 8;
    const LogAxis axis(series);
    const int decades = axis.highest - axis.lowest;
    const int rows_per_decade = std::max(1, 8 / decades);
    const int top = decades * rows_per_decade;
    const std::size_t columns = width - margin;
    const double end = std::max(series.x.back(), smallest_shown);

    std::vector<std::string> rows(top + 1, std::string(columns, ' '));
    const auto mark = [&](const std::vector<double>& values, char symbol) {
        for (std::size_t i = 0; i < values.size(); ++i) {
            rows.at(top - std::lround(axis.place_of(values[i]) * top))
                .at(std::lround(series.x[i] / end * static_cast<double>(columns - 1))) = symbol;
        }
    };
    mark(series.peak, '.');
    mark(series.median, '#');

    std::vector<std::string> lines{series.y_label + " (# median, . slowest)"};
    for (int row = 0; row <= top; ++row) {
        const int exponent = axis.highest - (row / rows_per_decade);
        const std::string label =
            row % rows_per_decade == 0 ? fmt::format("{:g}", std::pow(10.0, exponent)) : "";
        lines.push_back(fmt::format("{:>{}} |{}", label, margin - 2,
                                    rows[row].substr(0, rows[row].find_last_not_of(' ') + 1)));
    }
    lines.push_back(fmt::format("{:>{}}{}", "+", margin, std::string(columns, '-')));
    lines.push_back(fmt::format("{:>{}}{:>{}}", "0", margin + 1, brief(end) + " " + series.x_label,
                                columns - 1));
    return lines;
}

std::vector<std::string> chart(const Histogram& histogram, std::size_t width) {
    const std::size_t most = std::ranges::max(histogram.counts);
    const std::size_t label_width = width_of(std::ranges::max(histogram.labels, {}, width_of));
    const std::size_t count_width = with_commas(most).size();
    const auto longest_bar =
        static_cast<double>(std::min<std::size_t>(32, width - label_width - count_width - 4));
    std::vector<std::string> lines;
    for (std::size_t i = 0; i < histogram.counts.size(); ++i) {
        const double bar = std::ceil(longest_bar * static_cast<double>(histogram.counts[i]) /
                                     static_cast<double>(most));
        lines.push_back(fmt::format("{}  {:>{}}  {}", padded(histogram.labels[i], label_width),
                                    with_commas(histogram.counts[i]), count_width,
                                    std::string(static_cast<std::size_t>(bar), '#')));
    }
    return lines;
}

std::vector<std::string> chart(const Grid& grid, std::size_t width) {
    constexpr std::string_view symbols = ".-#!";
    std::vector<std::string> lines;
    for (const std::vector<int>& row : grid.rows) {
        std::string& line = lines.emplace_back();
        std::ranges::transform(row, std::back_inserter(line),
                               [&](int cell) { return symbols.at(cell); });
        line.resize(std::min(line.size(), width));
    }
    std::string& legend = lines.emplace_back();
    for (std::size_t i = 0; i < grid.legend.size(); ++i) {
        legend += fmt::format("{}{} {}", i == 0 ? "" : "   ", symbols.at(i), grid.legend[i]);
    }
    return lines;
}

}  // namespace gpudiag
