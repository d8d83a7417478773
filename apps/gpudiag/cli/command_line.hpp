#pragma once

#include <span>
#include <string>
#include <variant>

#include "apps/gpudiag/cli/invocation.hpp"

namespace gpudiag {

/// The answer to --help or --version.
struct Reply {
    std::string text;
};

/// `arguments` are those after the program's name. Throws `UsageError`.
std::variant<Invocation, Reply> parse_command_line(std::span<const std::string> arguments);

}  // namespace gpudiag
