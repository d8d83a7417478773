#include "apps/gpudiag/render/timeline.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "apps/gpudiag/render/charts.hpp"
#include "apps/gpudiag/render/phrases.hpp"
#include "lib/base/text.hpp"

namespace gpudiag {
namespace {

constexpr double width = 800;
constexpr double panel_height = 310;
constexpr double left = 64;
constexpr double right = width - 24;
constexpr double top = 76;
constexpr double bottom = panel_height - 44;

constexpr auto curve_colours = std::to_array<std::string_view>({"#0b5cad", "#e08a1e"});

std::string text_at(double x, double y, std::string_view text, std::string_view style = "") {
    return fmt::format("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", x, y, style, xml_text(text));
}

std::string rule(double x1, double y1, double x2, double y2) {
    return fmt::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' stroke='#ddd'/>\n", x1, y1, x2, y2);
}

std::string dot(double x, double y, std::string_view colour) {
    return fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2' fill='{}'/>\n", x, y, colour);
}

/// The panels of one result share their axis of time.
double end_of(const Result& result) {
    double end = 1e-6;
    for (const Detail& detail : result.details) {
        if (const auto* series = std::get_if<Series>(&detail.content)) {
            end = std::max(end, series->x.back());
        }
    }
    return end;
}

std::string panel(const Result& result, const Series& series) {
    const Axis axis(series);
    const double end = end_of(result);
    const auto x_of = [&](double x) { return left + ((right - left) * x / end); };
    const auto y_of = [&](double y) { return bottom - ((bottom - top) * axis.place_of(y)); };
    const std::string where = result.device.kind == DeviceKind::cuda
                                  ? result.device.name
                                  : "the CPU back end, which says nothing about any GPU";
    std::string svg =
        text_at(left, 22,
                fmt::format("{} on {}{}", result.case_name, where,
                            result.injected ? " (INJECTED FAULT: " + *result.injected + ")" : ""),
                "font-weight='bold'");
    svg += text_at(left, 42, fmt::format("{}: {}", verdict_label(result.verdict), result.summary));
    svg += text_at(left, top - 10, series.y_label, "fill='#555'");
    for (const double value : axis.ticks) {
        svg += rule(left, y_of(value), right, y_of(value)) +
               text_at(left - 8, y_of(value) + 4, fmt::format("{:g}", value), "text-anchor='end'");
    }
    const double step = tick_step(end, 10);
    for (int tick = 0; tick * step <= end; ++tick) {
        const double value = tick * step;
        svg +=
            rule(x_of(value), top, x_of(value), bottom) +
            text_at(x_of(value), bottom + 17, fmt::format("{:g}", value), "text-anchor='middle'");
    }
    svg += text_at((left + right) / 2, bottom + 35, series.x_label,
                   "text-anchor='middle' fill='#555'");
    // The first curve is drawn last, on top.
    for (std::size_t curve = series.curves.size(); curve-- > 0;) {
        const auto& [name, values] = series.curves[curve];
        const std::string_view colour = curve_colours.at(curve);
        const double key = right - (80.0 * static_cast<double>(series.curves.size() - curve));
        svg += series.curves.size() > 1
                   ? dot(key, top - 14, colour) + text_at(key + 8, top - 10, name)
                   : "";
        for (std::size_t i = 0; i < series.x.size(); ++i) {
            svg += dot(x_of(series.x[i]), y_of(values[i]), colour);
        }
    }
    return svg;
}

}  // namespace

bool has_series(const Record& record) {
    return std::ranges::any_of(record.results, [](const Result& result) {
        return std::ranges::any_of(result.details, [](const Detail& detail) {
            return std::holds_alternative<Series>(detail.content);
        });
    });
}

bool has_samples(std::span<const Result> results) {
    return std::ranges::any_of(results,
                               [](const Result& result) { return !result.samples.values.empty(); });
}

std::string render_plot(const Record& record) {
    std::string panels;
    double height = 0;
    for (const Result& result : record.results) {
        for (const Detail& detail : result.details) {
            if (const auto* series = std::get_if<Series>(&detail.content)) {
                panels += fmt::format("<g transform='translate(0 {})'>\n{}</g>\n", height,
                                      panel(result, *series));
                height += panel_height;
            }
        }
    }
    if (panels.empty()) {
        panels = text_at(left, 22, "Nothing was measured: " + record.results.front().summary);
        height = 36;
    }
    return fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
        "font-family='sans-serif' font-size='13'>\n<rect width='100%' height='100%' "
        "fill='white'/>\n{2}</svg>\n",
        width, height, panels);
}

void write_samples(std::ostream& out, std::span<const Result> results) {
    bool has_header = false;
    for (const Result& result : results) {
        const auto& [columns, values] = result.samples;
        if (!columns.empty() && !std::exchange(has_header, true)) {
            out << fmt::format("device,case,{}\r\n", fmt::join(columns, ","));
        }
        for (std::size_t first = 0; first < values.size(); first += columns.size()) {
            out << device_key(result.device) << ',' << result.case_name;
            for (const double value : std::span(values).subspan(first, columns.size())) {
                out << (std::isnan(value) ? "," : fmt::format(",{:.9g}", value));
            }
            out << "\r\n";
        }
    }
}

}  // namespace gpudiag
