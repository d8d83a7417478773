#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "lib/platform/file_handle.hpp"

namespace gpudiag {

/// One end of a two-way connection that carries whole messages.
class Channel {
public:
    enum class Wait : std::uint8_t { no, yes };

    Channel() = default;
    explicit Channel(FileHandle socket) : socket_(std::move(socket)) {}

    /// If the other end has gone, the message is dropped: its going is noticed in other ways.
    void send(std::string_view message) const;

    /// Nothing, if there is no whole message yet or the other end has gone.
    std::optional<std::string> receive(Wait wait);

    /// For `poll`; negative once there is nothing more to wait for.
    [[nodiscard]] int to_poll() const { return closed_ ? -1 : socket_.number(); }

private:
    std::optional<std::string> take_message();

    FileHandle socket_;
    std::string received_;
    bool closed_ = false;
};

}  // namespace gpudiag
