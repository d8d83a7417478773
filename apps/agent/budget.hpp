#pragma once

#include <algorithm>
#include <mutex>

#include "lib/base/time.hpp"

namespace gpudiag::agent {

/// Time that the agent may add to the program's. A short program is watched in full on the first
/// credit, and a long one earns more as it runs.
class Budget {
public:
    /// With a `share` of 0, what is allowed depends on the work alone, and is the same in each run.
    Budget(Seconds credit, double share) : most_(credit), share_(share), left_(credit) {}

    bool try_spend(Seconds cost) {
        const std::scoped_lock lock(mutex_);
        left_ = std::min(most_, left_ + (share_ * since_last_.lap()));
        // The last piece of work may go into debt, or a large one would never be done.
        const bool is_allowed = left_.count() > 0;
        left_ -= is_allowed ? cost : Seconds{};
        return is_allowed;
    }

private:
    std::mutex mutex_;
    Seconds most_;
    double share_;
    Seconds left_;
    Stopwatch since_last_;
};

}  // namespace gpudiag::agent
