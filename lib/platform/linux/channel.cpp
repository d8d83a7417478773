#include "lib/platform/channel.hpp"

#include <sys/socket.h>

#include <cerrno>

namespace gpudiag {

void Channel::write_all(std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t sent = ::send(outgoing_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) {
            return;
        }
        bytes.remove_prefix(sent > 0 ? sent : 0);
    }
}

std::optional<std::size_t> Channel::read_some(std::span<char> into, Wait wait) const {
    const ssize_t got =
        recv(incoming_.number(), into.data(), into.size(), wait == Wait::yes ? 0 : MSG_DONTWAIT);
    if (got > 0) {
        return got;
    }
    return got < 0 && (errno == EAGAIN || errno == EINTR) ? std::optional<std::size_t>(0)
                                                          : std::nullopt;
}

}  // namespace gpudiag
