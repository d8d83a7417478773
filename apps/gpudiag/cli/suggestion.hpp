#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpudiag {

/// The name that a word is a slip or a short form for, if any is close enough to be worth saying.
std::optional<std::string> meant_by(std::string_view word, const std::vector<std::string>& names);

}  // namespace gpudiag
