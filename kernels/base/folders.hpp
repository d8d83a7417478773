#pragma once

#include <filesystem>
#include <vector>

namespace gpudiag {

/// What exists below `root` and fits a shell pattern, in order. `root` is taken literally.
std::vector<std::filesystem::path> matches_of(const std::filesystem::path& root,
                                              const std::filesystem::path& pattern);

}  // namespace gpudiag
