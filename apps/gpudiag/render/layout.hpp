#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/record/detail.hpp"

/// Text in columns, for a terminal. All of it makes its text `printable`.
namespace gpudiag {

inline constexpr std::size_t screen_width = 80;

/// In characters.
std::size_t width_of(std::string_view text);

std::string padded(std::string_view text, std::size_t width);

/// Whole lines. The first has `taken` columns in use already; the others are indented.
std::string wrapped(std::string_view text, std::size_t taken = 0, std::size_t indent = 0);

/// The same for a shell command, which stays one command when it is pasted.
std::string wrapped_command(std::string_view command, std::size_t taken);

/// A detail as whole lines, indented by `indent` where it has room for that.
std::string drawn(const Detail& detail, std::size_t indent);

}  // namespace gpudiag
