#pragma once

#include "lib/harness/context.hpp"

namespace gpudiag::matmul {

/// Answers "where is my card's limit?" in the metrics `largest_n` and, on a card with a watchdog
/// or with --verbose, `watchdog_n`. The probe for the second is verified, and can fail the result.
void find_limits(Context& context, Dtype type, Result& result);

}  // namespace gpudiag::matmul
