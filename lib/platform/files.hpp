#pragma once

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace gpudiag {

/// What exists below `root` and fits a shell pattern, in order. `root` is taken literally.
std::vector<std::filesystem::path> matches_of(const std::filesystem::path& root,
                                              const std::filesystem::path& pattern);

inline void add_matches(std::vector<std::filesystem::path>& matches,
                        const std::filesystem::path& root,
                        std::initializer_list<const char*> patterns) {
    for (const char* pattern : patterns) {
        std::ranges::copy(matches_of(root, pattern), std::back_inserter(matches));
    }
}

/// Whether this process may open it for both.
bool may_read_and_write(const std::filesystem::path& path);

/// Whether standard input comes from this very file.
bool is_standard_input(const std::filesystem::path& path);

/// Memory that stays as long as anything holds its owner.
struct Bytes {
    std::string_view view;
    std::shared_ptr<const void> owner;
};

/// All of an open file, mapped into memory. Nothing for a pipe, a device or a file that claims to
/// be empty, which must be read instead. Throws `std::system_error`.
std::optional<Bytes> map_file(std::FILE* file);

}  // namespace gpudiag
