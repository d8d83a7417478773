#pragma once

#include <array>

#include "lib/trace/events.hpp"

/// The arguments of the agent's two kernels.
namespace gpudiag::agent {

inline constexpr unsigned threads_in_block = 256;

struct Memory {
    std::uint64_t address = 0;
    std::uint64_t bytes = 0;
    std::uint32_t guard_bytes = 0;
    trace::BufferId id = 0;

    /// The words that lie in the guard zone, the first of them perhaps only in part.
    [[nodiscard]] constexpr Range guard_words() const {
        return {bytes / 4, (bytes + guard_bytes) / 4};
    }
};

struct FillRequest {
    Memory memory;
    trace::Poison poison = trace::Poison::none;
};

struct Window {
    Memory memory;
    Range bytes;  ///< It begins at a multiple of 8.
};

struct ScanResult {
    std::array<trace::Statistics, trace::most_scanned_buffers> statistics;
    std::array<std::uint32_t, trace::most_scanned_buffers> overrun_bytes;
    /// On the device, the blocks that have finished. On the host, 1 once all the rest is there.
    std::uint32_t finished;
};

/// Row y of the grid scans window y.
struct ScanRequest {
    std::array<Window, trace::most_scanned_buffers> windows;
    ScanResult* sums = nullptr;  ///< On the device. It is all zeros before and after.
    ScanResult* on_host = nullptr;
};

}  // namespace gpudiag::agent
