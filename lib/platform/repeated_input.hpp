#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>

#include "lib/platform/file_handle.hpp"

namespace gpudiag {

/// Gives each of several programs all of this process's standard input. A file is rewound. A pipe
/// or a terminal is read only as fast as a program takes it, since it may never end, and is kept in
/// a temporary file for the next. Its functions throw `std::system_error`.
class RepeatedInput {
public:
    RepeatedInput();

    /// The file descriptor for the next program, which reads from the start.
    int start();

    /// Passes on what can be without waiting.
    void pass_on();

private:
    bool read_more();

    std::int64_t start_of_file_ = -1;  ///< Negative if it cannot be rewound.
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> kept_{nullptr, std::fclose};
    std::int64_t kept_bytes_ = 0;
    std::int64_t passed_bytes_ = 0;
    bool has_ended_ = false;
    FileHandle programs_end_;  ///< It stays open here too, so that writing never raises SIGPIPE.
    FileHandle own_end_;
};

}  // namespace gpudiag
