#pragma once

#include <span>
#include <string>

namespace gpudiag {

/// Does what the command line asks, and returns the exit code. After SIGINT or SIGTERM it prints
/// what it has and dies by that signal.
int run(std::span<const std::string> arguments);

}  // namespace gpudiag
