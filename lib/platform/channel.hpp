#pragma once

#include <cstdint>
#include <optional>
#include <span>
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
    Channel(FileHandle incoming, FileHandle outgoing)
        : incoming_(std::move(incoming)), outgoing_(std::move(outgoing)) {}

    /// If the other end has gone, the message is dropped: its going is noticed in other ways.
    void send(std::string_view message) const;

    /// Nothing, if there is no whole message yet or the other end has gone.
    std::optional<std::string> receive(Wait wait);

    /// For `EventWaiter`; negative once there is nothing more to wait for.
    [[nodiscard]] int to_poll() const { return closed_ ? -1 : incoming_.number(); }

private:
    std::optional<std::string> take_message();

    /// The system's part. Reading gives no bytes if there are none yet, and nothing at the end.
    void write_all(std::string_view bytes) const;
    [[nodiscard]] std::optional<std::size_t> read_some(std::span<char> into, Wait wait) const;

    FileHandle incoming_;
    FileHandle outgoing_;
    std::string received_;
    bool closed_ = false;
};

}  // namespace gpudiag
