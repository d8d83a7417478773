#pragma once

#include "lib/harness/context.hpp"

namespace gpudiag::sqrt_chain {

Result run(Context& context);

/// The same on the values in --input.
Result run_on_user_inputs(Context& context);

}  // namespace gpudiag::sqrt_chain
