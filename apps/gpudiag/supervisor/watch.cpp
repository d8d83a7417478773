#include "apps/gpudiag/supervisor/watch.hpp"

#include <tuple>

namespace gpudiag {

void Watch::advance(Seconds elapsed) {
    for (auto& [thread, standing] : threads_) {
        standing.age += elapsed;
    }
}

std::optional<Standing> Watch::overdue() const {
    std::optional<Standing> worst;
    Seconds worst_delay{};
    for (const auto& [thread, standing] : threads_) {
        const Seconds delay = standing.age - standing.stage.deadline;
        if (standing.stage.kind != StageKind::host && delay > worst_delay) {
            worst = standing;
            worst_delay = delay;
        }
    }
    return worst;
}

Standing Watch::foremost() const {
    const auto rank = [](const Standing& standing) {
        return std::tuple(standing.stage.kind, standing.stage.thread >= 0, standing.age);
    };
    std::optional<Standing> best;
    for (const auto& [thread, standing] : threads_) {
        if (!best || rank(standing) > rank(*best)) {
            best = standing;
        }
    }
    return best.value_or(Standing{.stage = {.name = "starting"}});
}

std::vector<Standing> Watch::job_threads() const {
    std::vector<Standing> list;
    for (const auto& [thread, standing] : threads_) {
        if (thread >= 0) {
            list.push_back(standing);
        }
    }
    return list;
}

}  // namespace gpudiag
