#pragma once

#include <span>

#include "apps/gpudiag/commands/command.hpp"

/// Would gpudiag notice a fault on this machine? Only the grading here knows what was planted.
namespace gpudiag::selftest {

/// The same for the results of `watch_mistaken_programs`.
Result grade_run(std::span<const Result> results);

Command command();

/// Every check, clean and with each fault that it takes.
std::vector<Job> plan(const Settings& settings);

/// The cause that a fault should be given.
Cause cause_of(FaultKind fault);

/// Turns one device's results of those jobs into one for each check, with its table.
std::vector<Result> grade(std::span<const Result> results);

}  // namespace gpudiag::selftest
