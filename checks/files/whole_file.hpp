#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>

namespace gpudiag {

/// Writes a file whole or not at all: beside its place first, and then renamed. A device or a
/// pipe is written directly. Throws `std::system_error`.
void write_whole_file(const std::filesystem::path& path,
                      const std::function<void(std::ostream&)>& write);

/// Throws a `UsageError` unless `write_whole_file` could start.
void require_writable(const std::filesystem::path& path);

}  // namespace gpudiag
