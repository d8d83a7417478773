#pragma once

#include "lib/harness/context.hpp"

namespace gpudiag::sm_sweep {

Result run(Context& context);

}  // namespace gpudiag::sm_sweep
