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

/// A quantity over time. Each point may stand for several measurements.
struct Series {
    std::string x_label;
    std::string y_label;
    std::vector<double> x;
    std::vector<double> median;
    std::vector<double> peak;
};

struct Histogram {
    std::vector<std::string> labels;
    std::vector<std::size_t> counts;
};

/// A map. Each cell is an index into the legend, which runs from best to worst in up to four steps.
struct Grid {
    std::vector<std::string> legend;
    std::vector<std::vector<int>> rows;
};

/// Something more to show with a result, in a form that every renderer can draw.
struct Detail {
    std::string title;
    std::variant<Text, Table, Series, Histogram, Grid> content;
    bool verbose = false;  ///< The terminal shows it only with --verbose.
};

inline Detail note(std::string text) { return {.content = Text{std::move(text)}}; }

}  // namespace gpudiag
