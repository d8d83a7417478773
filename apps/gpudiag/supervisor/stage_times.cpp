#include "apps/gpudiag/supervisor/stage_times.hpp"

#include <algorithm>

#include "lib/base/text.hpp"

namespace gpudiag {

void StageTimes::enter(const Stage& stage) {
    if (const auto current = threads_.find(stage.thread); current != threads_.end()) {
        totals_[current->second.total].time += current->second.stopwatch.elapsed();
        threads_.erase(current);
    }
    // Only the main thread works on the host; the others are idle there, or have ended.
    if (stage.kind == StageKind::host && stage.thread != 0) {
        return;
    }
    const std::size_t total =
        std::ranges::find(totals_, stage.name, &Total::name) - totals_.begin();
    if (total == totals_.size()) {
        totals_.push_back({.name = stage.name});
    }
    threads_[stage.thread] = {.total = total};
}

Detail StageTimes::take_table() {
    for (const auto& [thread, current] : threads_) {
        totals_[current.total].time += current.stopwatch.elapsed();
    }
    Table table{.columns = {"stage", "time"}};
    for (const auto& [name, time] : totals_) {
        table.rows.push_back({name, duration_text(time)});
    }
    *this = {};
    return {.content = std::move(table), .verbose = true};
}

}  // namespace gpudiag
