#pragma once

#include "lib/harness/descriptor.hpp"

namespace gpudiag {

/// All that a worker process does: takes its assignment, runs it, reports, and ends.
[[noreturn]] void run_worker(FindCheck find_check);

}  // namespace gpudiag
