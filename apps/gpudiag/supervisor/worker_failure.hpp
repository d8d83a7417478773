#pragma once

#include <optional>
#include <string>

#include "apps/gpudiag/supervisor/deadline_tracker.hpp"
#include "lib/platform/process.hpp"
#include "lib/record/result.hpp"

/// The results that the supervisor writes for a worker that cannot.
namespace gpudiag::worker_failure {

/// `others_load` is how busy other programs keep the GPU, if that is known.
Result missed_deadline(const TimedStage& overdue, const DeadlineTracker& deadlines,
                       std::optional<unsigned> others_load);

Result crash(const ExitStatus& exit_status, const DeadlineTracker& deadlines);
Result left_stopped(Seconds stopped_for, const DeadlineTracker& deadlines);
Result not_started(const std::string& reason);

/// `deadlines` is null for a job that had not begun.
Result interrupted(const DeadlineTracker* deadlines);

/// Work that has no end of its own keeps the verdict that it had reached.
Result stopped_by_hand(Result interim);

/// Adds to the result of a job that was cut short what its interim result had found.
void keep_earlier_work(Result& result, const Result& interim);

}  // namespace gpudiag::worker_failure
