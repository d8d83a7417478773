#include "lib/platform/repeated_input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace gpudiag {
namespace {

using Block = std::array<char, 65536>;

[[noreturn]] void fail() {
    throw std::system_error(errno, std::generic_category(),
                            "cannot keep standard input for the next run");
}

}  // namespace

RepeatedInput::RepeatedInput()
    : start_of_file_(isatty(STDIN_FILENO) == 1 ? -1 : lseek(STDIN_FILENO, 0, SEEK_CUR)) {
    if (start_of_file_ < 0) {
        kept_.reset(std::tmpfile());
        if (!kept_) {
            fail();
        }
        fcntl(fileno(kept_.get()), F_SETFD, FD_CLOEXEC);
    }
}

int RepeatedInput::start() {
    if (!kept_) {
        lseek(STDIN_FILENO, start_of_file_, SEEK_SET);
        return STDIN_FILENO;
    }
    std::array<int, 2> ends{-1, -1};
    programs_end_ = FileHandle(pipe2(ends.data(), O_CLOEXEC) == 0 ? ends[0] : -1, "pipe2");
    own_end_ = FileHandle(ends[1], "pipe2");
    fcntl(own_end_.number(), F_SETFL, O_NONBLOCK);
    passed_bytes_ = 0;
    return programs_end_.number();
}

bool RepeatedInput::read_more() {
    // Reading a terminal from the background would stop this process.
    const bool is_in_background = isatty(STDIN_FILENO) == 1 && tcgetpgrp(STDIN_FILENO) != getpgrp();
    if (pollfd source{.fd = STDIN_FILENO, .events = POLLIN};
        has_ended_ || is_in_background || poll(&source, 1, 0) <= 0) {
        return false;
    }
    Block block;
    const ssize_t count = read(STDIN_FILENO, block.data(), block.size());
    has_ended_ = count <= 0;
    if (!has_ended_ && pwrite(fileno(kept_.get()), block.data(), count, kept_bytes_) != count) {
        fail();
    }
    kept_bytes_ += has_ended_ ? 0 : count;
    return !has_ended_;
}

void RepeatedInput::pass_on() {
    while (own_end_.number() >= 0 && (passed_bytes_ < kept_bytes_ || read_more())) {
        Block block;
        const ssize_t count = pread(fileno(kept_.get()), block.data(), block.size(), passed_bytes_);
        const ssize_t written = count > 0 ? write(own_end_.number(), block.data(), count) : -1;
        if (written <= 0) {
            return;
        }
        passed_bytes_ += written;
    }
    if (has_ended_) {
        own_end_ = FileHandle();
    }
}

}  // namespace gpudiag
