#pragma once

#include <optional>
#include <string>

#include "apps/gpudiag/posix/process.hpp"
#include "apps/gpudiag/supervisor/watch.hpp"
#include "checks/core/result.hpp"

/// The results that the supervisor writes for a worker that cannot.
namespace gpudiag::mishap {

/// `neighbours` is how many other processes compute on the GPU, if that is known.
Result missed_deadline(const Standing& overdue, const Watch& watch,
                       std::optional<unsigned> neighbours);

Result crash(const Ending& ending, const Watch& watch);
Result left_stopped(Seconds stopped_for, const Watch& watch);
Result not_started(const std::string& reason);

/// `watch` is null for a job that had not begun.
Result interrupted(const Watch* watch);

/// Work that has no end of its own keeps the verdict that it had reached.
Result stopped_by_hand(Result interim);

/// Adds to the result of a job that was cut short what its interim result had found.
void keep_earlier_work(Result& ending, const Result& interim);

}  // namespace gpudiag::mishap
