#pragma once

#include <utility>

namespace gpudiag {

/// An open file descriptor, which is closed with it.
class FileHandle {
public:
    FileHandle() = default;

    /// Throws `std::system_error` with `errno` if `number` is the -1 of a failed `call`.
    FileHandle(int number, const char* call);
    FileHandle(FileHandle&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    FileHandle& operator=(FileHandle&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~FileHandle();

    [[nodiscard]] int number() const { return number_; }

private:
    int number_ = -1;
};

}  // namespace gpudiag
