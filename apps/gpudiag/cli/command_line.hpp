#pragma once

#include <span>
#include <string>
#include <variant>

#include "apps/gpudiag/commands/invocation.hpp"

namespace gpudiag {

/// The answer to --help or --version.
struct Reply {
    std::string text;
    bool was_asked_for = true;  ///< Not so the help that the bare name gets, which is no success.
};

/// `arguments` are those after the program's name. Throws `UsageError`.
std::variant<Invocation, Reply> parse_command_line(std::span<const std::string> arguments);

}  // namespace gpudiag
