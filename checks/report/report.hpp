#pragma once

#include <string>
#include <vector>

#include "checks/core/job.hpp"
#include "checks/core/result.hpp"

namespace gpudiag::report {

/// --quick, --only and --skip.
const std::vector<Parameter>& parameters();

/// The faults that any check of a report takes.
std::vector<FaultKind> faults();

/// Each chosen check at its preset. A fault goes to those that take it. Throws `UsageError`.
std::vector<Job> plan(const Params& params, const Settings& settings);

/// Completes one device's results with the checks that did not run, and says what they come to.
std::vector<std::string> conclude(const Params& params, std::vector<Result>& results);

}  // namespace gpudiag::report
