#pragma once

#include <string>

#include "kernels/runtime/progress.hpp"

namespace gpudiag {

/// 0.1.0
std::string program_version();

/// The commit and, in a build with CUDA, the toolkit's version and the architectures.
Environment build_facts();

/// All of that on one line.
std::string version_text();

}  // namespace gpudiag
