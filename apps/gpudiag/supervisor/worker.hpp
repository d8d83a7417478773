#pragma once

namespace gpudiag {

/// All that a worker process does: takes its assignment, runs it, reports, and ends.
[[noreturn]] void run_worker();

}  // namespace gpudiag
