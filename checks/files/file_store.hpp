#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace gpudiag {

/// The name of standard input.
inline constexpr std::string_view standard_input = "-";

/// Memory that stays as long as anything holds its owner.
struct Bytes {
    std::string_view view;
    std::shared_ptr<const void> owner;
};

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
