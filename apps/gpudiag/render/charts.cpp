#include "apps/gpudiag/render/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "apps/gpudiag/render/layout.hpp"
#include "lib/base/range.hpp"
#include "lib/base/text.hpp"

namespace gpudiag {
namespace {

constexpr double smallest_shown = 1e-5;

double exponent_of(double value) { return std::log10(std::max(value, smallest_shown)); }

}  // namespace

double tick_step(double end, int most) {
    const double power = std::pow(10.0, std::floor(std::log10(end / most)));
    for (const double multiple : {1, 2, 5}) {
        if (end <= most * multiple * power) {
            return multiple * power;
        }
    }
    return 10 * power;
}

Axis::Axis(const Series& series) : logarithmic(series.logarithmic) {
    const double least = std::ranges::min(series.curves.front().y);
    const double most = std::ranges::max(series.curves.back().y);
    const double step = tick_step(most > 0 ? most : 4, 4);
    const auto tick = [&](double index) {
        return logarithmic ? std::pow(10.0, std::floor(exponent_of(least)) + index) : index * step;
    };
    while (ticks.size() < 2 || ticks.back() < most) {
        ticks.push_back(tick(static_cast<double>(ticks.size())));
    }
}

double Axis::place_of(double value) const {
    const auto scaled = [&](double number) { return logarithmic ? exponent_of(number) : number; };
    return (scaled(value) - scaled(ticks.front())) / (scaled(ticks.back()) - scaled(ticks.front()));
}

std::vector<std::string> chart(const Series& series, std::size_t width) {
    constexpr std::size_t margin = 8;
    const Axis axis(series);
    const auto steps = static_cast<int>(axis.ticks.size()) - 1;
    const int rows_per_step = std::max(1, 8 / steps);
    const int top = steps * rows_per_step;
    const std::size_t columns = width - margin;
    const double end = std::max(series.x.back(), smallest_shown);

    std::vector<std::string> rows(top + 1, std::string(columns, ' '));
    const auto mark = [&](const std::vector<double>& values, char symbol) {
        for (std::size_t i = 0; i < values.size(); ++i) {
            rows.at(top - std::lround(axis.place_of(values[i]) * top))
                .at(std::lround(series.x[i] / end * static_cast<double>(columns - 1))) = symbol;
        }
    };
    mark(series.curves.back().y, '.');
    mark(series.curves.front().y, '#');

    std::vector<std::string> lines{series.y_label};
    if (series.curves.size() > 1) {
        lines.front() +=
            fmt::format(" (# {}, . {})", series.curves.front().name, series.curves.back().name);
    }
    for (int row = 0; row <= top; ++row) {
        const std::string label =
            row % rows_per_step == 0
                ? fmt::format("{:g}", axis.ticks.at(steps - (row / rows_per_step)))
                : "";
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
    const std::size_t margin =
        grid.labels.empty() ? 0 : width_of(std::ranges::max(grid.labels, {}, width_of)) + 2;
    const std::size_t step = ceil_div(grid.rows.front().size(), width - margin);
    for (std::size_t i = 0; i < grid.rows.size(); ++i) {
        const std::span row(grid.rows[i]);
        std::string& line =
            lines.emplace_back(grid.labels.empty() ? "" : padded(grid.labels[i], margin));
        for (std::size_t j = 0; j < row.size(); j += step) {
            line += symbols.at(std::ranges::max(row.subspan(j, std::min(step, row.size() - j))));
        }
    }
    std::string& legend = lines.emplace_back();
    for (std::size_t i = 0; i < grid.legend.size(); ++i) {
        legend += fmt::format("{}{} {}", i == 0 ? "" : "   ", symbols.at(i), grid.legend[i]);
    }
    legend += step > 1 ? fmt::format("   (a mark is the worst of {})", step) : "";
    return lines;
}

}  // namespace gpudiag
