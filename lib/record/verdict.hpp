#pragma once

#include <array>
#include <cstdint>

#include "lib/base/names.hpp"

namespace gpudiag {

/// From best to worst.
enum class Verdict : std::uint8_t { skip, pass, warn, error, fail, hang };
inline constexpr auto verdict_names = name_list("skip", "pass", "warn", "error", "fail", "hang");
constexpr Names names_of(Verdict /*tag*/) { return verdict_names; }

enum class Suspect : std::uint8_t { hardware, setup, library, program, numerics, input, unknown };
inline constexpr auto suspect_names =
    name_list("hardware", "setup", "library", "program", "numerics", "input", "unknown");
constexpr Names names_of(Suspect /*tag*/) { return suspect_names; }

}  // namespace gpudiag
