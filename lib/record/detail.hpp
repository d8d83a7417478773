#pragma once

#include <cstddef>
#include <string>
#include <variant>
#include <vector>

namespace gpudiag {

struct Text {
    std::string text;
};

struct Table {
    std::vector<std::string> columns;
    std::vector<std::vector<std::string>> rows;
};

struct Curve {
    std::string name;
    std::vector<double> y;
};

/// A quantity over time, as one curve or as a lower and an upper. Each point may stand for several
/// measurements.
struct Series {
    std::string x_label;
    std::string y_label;
    std::vector<double> x;
    std::vector<Curve> curves;
    bool logarithmic = false;
};

struct Histogram {
    std::vector<std::string> labels;
    std::vector<std::size_t> counts;
};

/// A map. Each cell is an index into the legend, which runs from best to worst in up to four steps.
struct Grid {
    std::vector<std::string> legend;
    std::vector<std::vector<int>> rows;
    std::vector<std::string> labels;  ///< One for each row, or none.
};

/// Something more to show with a result, in a form that every renderer can draw.
struct Detail {
    std::string title;
    std::variant<Text, Table, Series, Histogram, Grid> content;
    bool verbose = false;  ///< The terminal shows it only with --verbose.
    bool setup = false;    ///< It describes the machine, and not the work.
};

inline Detail note(std::string text) { return {.content = Text{std::move(text)}}; }

}  // namespace gpudiag
