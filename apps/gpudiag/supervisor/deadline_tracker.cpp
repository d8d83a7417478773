#include "apps/gpudiag/supervisor/deadline_tracker.hpp"

#include <tuple>

namespace gpudiag {

void DeadlineTracker::advance(Seconds elapsed) {
    for (auto& [thread, timed] : threads_) {
        timed.age += elapsed;
    }
}

std::optional<TimedStage> DeadlineTracker::overdue() const {
    std::optional<TimedStage> worst;
    Seconds worst_delay{};
    for (const auto& [thread, timed] : threads_) {
        const Seconds delay = timed.age - timed.stage.deadline;
        if (timed.stage.kind != StageKind::host && delay > worst_delay) {
            worst = timed;
            worst_delay = delay;
        }
    }
    return worst;
}

TimedStage DeadlineTracker::most_relevant() const {
    const auto rank = [](const TimedStage& timed) {
        return std::tuple(timed.stage.kind, timed.stage.thread >= 0, timed.age);
    };
    std::optional<TimedStage> best;
    for (const auto& [thread, timed] : threads_) {
        if (!best || rank(timed) > rank(*best)) {
            best = timed;
        }
    }
    return best.value_or(TimedStage{.stage = {.name = "starting"}});
}

std::vector<TimedStage> DeadlineTracker::job_threads() const {
    std::vector<TimedStage> list;
    for (const auto& [thread, timed] : threads_) {
        if (thread >= 0) {
            list.push_back(timed);
        }
    }
    return list;
}

}  // namespace gpudiag
