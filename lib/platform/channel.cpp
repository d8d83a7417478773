#include "lib/platform/channel.hpp"

#include <array>
#include <bit>
#include <cstring>

namespace gpudiag {
namespace {

/// Each message is preceded by its length.
using Length = std::uint64_t;

}  // namespace

void Channel::send(std::string_view message) const {
    const auto length = std::bit_cast<std::array<char, sizeof(Length)>>(Length{message.size()});
    write_all(std::string(length.begin(), length.end()).append(message));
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
        const std::optional<std::size_t> got = read_some(chunk, wait);
        if (got == 0U && wait == Wait::no) {
            break;
        }
        closed_ = !got;
        received_.append(chunk.data(), got.value_or(0));
        message = take_message();
    }
    return message;
}

}  // namespace gpudiag
