#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>

namespace gpudiag {

/// Writes a file whole or not at all: beside its place first, and then renamed. A file that it
/// replaces hands on its mode. A device or a pipe is written directly. Throws `std::system_error`.
void write_atomically(const std::filesystem::path& path,
                      const std::function<void(std::ostream&)>& write);

/// The same without replacing anything: NAME-2.md follows NAME.md. Returns the name that it took.
std::filesystem::path write_new_file(const std::filesystem::path& wanted,
                                     const std::function<void(std::ostream&)>& write);

/// Throws a `UsageError` unless `write_atomically` could start.
void require_writable(const std::filesystem::path& path);

}  // namespace gpudiag
