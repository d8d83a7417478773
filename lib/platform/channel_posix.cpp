#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstring>

#include "lib/platform/channel.hpp"

namespace gpudiag {
namespace {

/// Each message is preceded by its length.
using Length = std::uint64_t;

}  // namespace

void Channel::send(std::string_view message) const {
    const auto length = std::bit_cast<std::array<char, sizeof(Length)>>(Length{message.size()});
    const std::string framed = std::string(length.begin(), length.end()).append(message);
    for (std::string_view rest = framed; !rest.empty();) {
        const ssize_t sent = ::send(socket_.number(), rest.data(), rest.size(), MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) {
            return;
        }
        rest.remove_prefix(sent > 0 ? sent : 0);
    }
}

std::optional<std::string> Channel::take_message() {
    Length length = 0;
    if (received_.size() < sizeof length) {
        return std::nullopt;
    }
    std::memcpy(&length, received_.data(), sizeof length);
    if (received_.size() - sizeof length < length) {
        return std::nullopt;
    }
    std::string message = received_.substr(sizeof length, length);
    received_.erase(0, sizeof length + length);
    return message;
}

std::optional<std::string> Channel::receive(Wait wait) {
    std::array<char, 16384> chunk;
    auto message = take_message();
    while (!message && !closed_) {
        const ssize_t got = recv(socket_.number(), chunk.data(), chunk.size(),
                                 wait == Wait::yes ? 0 : MSG_DONTWAIT);
        if (got > 0) {
            received_.append(chunk.data(), got);
            message = take_message();
        } else if (got < 0 && errno == EAGAIN) {
            break;
        } else {
            closed_ = got == 0 || errno != EINTR;
        }
    }
    return message;
}

}  // namespace gpudiag
