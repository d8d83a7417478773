#pragma once

#include <chrono>

namespace gpudiag {

using Seconds = std::chrono::duration<double>;
using Clock = std::chrono::steady_clock;

class Stopwatch {
public:
    [[nodiscard]] Seconds elapsed() const { return Clock::now() - start_; }

    /// The time since the start or the last lap.
    Seconds lap() {
        const auto previous = start_;
        start_ = Clock::now();
        return start_ - previous;
    }

private:
    Clock::time_point start_ = Clock::now();
};

}  // namespace gpudiag
