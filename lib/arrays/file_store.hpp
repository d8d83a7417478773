#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "lib/platform/files.hpp"

namespace gpudiag {

/// The name of standard input.
inline constexpr std::string_view standard_input = "-";

/// The files that a worker has read. A pipe can be read only once, and several cases may need it.
class FileStore {
public:
    /// `most_bytes` is how much memory the worker has for what cannot be mapped.
    explicit FileStore(std::size_t most_bytes) : most_bytes_(most_bytes) {}

    [[nodiscard]] std::size_t most_bytes() const { return most_bytes_; }

    /// Throws an `Error` with `bad-input`.
    const Bytes& load(const std::string& path);

private:
    std::size_t most_bytes_;
    std::map<std::string, Bytes> loaded_;
};

}  // namespace gpudiag
