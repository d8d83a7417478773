#include "lib/platform/channel.hpp"

#include "lib/platform/windows/win32.hpp"

namespace gpudiag {

void Channel::write_all(std::string_view bytes) const {
    DWORD written = 0;
    WriteFile(win32::handle_of(outgoing_.number()), bytes.data(), static_cast<DWORD>(bytes.size()),
              &written, nullptr);
}

std::optional<std::size_t> Channel::read_some(std::span<char> into, Wait wait) const {
    auto* const pipe = win32::handle_of(incoming_.number());
    DWORD count = 0;
    if (wait == Wait::no && PeekNamedPipe(pipe, nullptr, 0, nullptr, &count, nullptr) != 0 &&
        count == 0) {
        return 0;
    }
    return ReadFile(pipe, into.data(), static_cast<DWORD>(into.size()), &count, nullptr) != 0
               ? std::optional<std::size_t>(count)
               : std::nullopt;
}

}  // namespace gpudiag
