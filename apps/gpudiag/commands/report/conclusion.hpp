#pragma once

#include <span>
#include <string>
#include <vector>

#include "lib/record/result.hpp"

namespace gpudiag::report {

/// What one device's results come to, and what was left out of them, in a paragraph each.
std::vector<std::string> conclusion_of(std::span<const Result> results);

}  // namespace gpudiag::report
