#include "apps/gpudiag/render/status_line.hpp"

#include <fmt/format.h>

#include <iostream>

#include "apps/gpudiag/posix/system.hpp"

namespace gpudiag {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

}  // namespace

StatusLine::StatusLine(bool wanted) : enabled_(wanted && is_terminal(stderr)) {}

StatusLine::~StatusLine() {
    if (shown_) {
        std::cerr << erase_line;
    }
}

void StatusLine::show(const std::string& status) {
    const Seconds now = running_.elapsed();
    if (enabled_ && now >= next_update_ && !status.empty()) {
        std::cerr << fmt::format("{}{:.0f} s  {:.70}", erase_line, now.count(), status);
        next_update_ = now + Seconds(0.1);
        shown_ = true;
    }
}

}  // namespace gpudiag
