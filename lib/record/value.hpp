#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace gpudiag {

/// The value of a parameter. Durations are doubles, in seconds.
using Value = std::variant<bool, std::size_t, double, std::string, std::vector<double>>;
using Values = std::vector<std::pair<std::string, Value>>;

}  // namespace gpudiag
