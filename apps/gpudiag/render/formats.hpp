#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "lib/record/result.hpp"

namespace gpudiag {

enum class Format : std::uint8_t { text, json, markdown, junit, csv };
inline constexpr auto format_names = name_list("text", "json", "markdown", "junit", "csv");
constexpr Names names_of(Format /*tag*/) { return format_names; }

/// The file ending of each format, in the same order.
inline constexpr auto format_endings = name_list(".txt", ".json", ".md", ".xml", ".csv");

enum class Verbosity : std::uint8_t { quiet, normal, verbose };

/// What a record is about, which decides how it is laid out for people.
enum class View : std::uint8_t {
    check,
    setup,   ///< The facts about the machine are the point.
    report,  ///< Many checks: a row for each, and details only where something is amiss.
    fleet,   ///< Many machines: each result's case names its own device.
};

struct TextStyle {
    Verbosity verbosity = Verbosity::normal;
    bool colour = false;
    View view = View::check;
};

/// The record's strings must be UTF-8, as they are after `parse_record`.
std::string render(const Record& record, Format format, TextStyle style = {});

std::string render_text(const Record& record, TextStyle style);
std::string render_markdown(const Record& record, View view);
std::string render_junit(const Record& record);
std::string render_csv(const Record& record);

}  // namespace gpudiag
