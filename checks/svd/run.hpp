#pragma once

#include "lib/harness/context.hpp"

namespace gpudiag::svd {

Result run(Context& context);

/// The same on the matrix in --a.
Result run_on_user_inputs(Context& context);

}  // namespace gpudiag::svd
