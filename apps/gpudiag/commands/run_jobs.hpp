#pragma once

#include <optional>

#include "apps/gpudiag/commands/invocation.hpp"

namespace gpudiag {

/// The `execute` of every command that has jobs: runs them in workers, and concludes.
std::optional<int> run_jobs(const Invocation& invocation, Record& record);

}  // namespace gpudiag
