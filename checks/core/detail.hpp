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

/// Something more to show with a result, in a form that every renderer can draw.
struct Detail {
    std::string title;
    std::variant<Text, Table> content;
    bool verbose = false;  ///< The terminal shows it only with --verbose.
};

inline Detail note(std::string text) { return {.content = Text{std::move(text)}}; }

}  // namespace gpudiag
