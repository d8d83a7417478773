#pragma once

#include "lib/harness/context.hpp"

namespace gpudiag::matmul {

/// Runs and judges one implementation in one type.
Result run(Context& context);

/// The same on the operands in --a and --b.
Result run_on_user_inputs(Context& context);

}  // namespace gpudiag::matmul
