#include "apps/gpudiag/render/status_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "apps/gpudiag/render/phrases.hpp"
#include "lib/platform/system.hpp"

namespace gpudiag {

StatusLine::StatusLine(bool wanted) : enabled_(wanted && is_terminal(stderr)) {}

StatusLine::~StatusLine() { std::cerr << eraser(); }

/// Goes up to the first line, and clears all from there on.
std::string StatusLine::eraser() const {
    return lines_shown_ == 0 ? "" : fmt::format("\x1b[{}F\x1b[J", lines_shown_);
}

void StatusLine::show(std::span<const Status> statuses) {
    const Seconds now = running_.elapsed();
    if (!enabled_ || now < next_update_) {
        return;
    }
    // What has scrolled off the screen, or has wrapped, could not be erased.
    constexpr std::size_t most_lines = 16;
    std::string text = eraser() + "\x1b[?7l";
    lines_shown_ = std::min(statuses.size(), most_lines);
    for (const auto& [device, line] : statuses.first(lines_shown_)) {
        text +=
            fmt::format("{:.0f} s  {}  {}\n", now.count(), device_label(device), printable(line));
    }
    std::cerr << text + "\x1b[?7h";
    next_update_ = now + Seconds(0.1);
}

}  // namespace gpudiag
