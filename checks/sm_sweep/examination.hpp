#pragma once

#include "checks/core/context.hpp"

namespace gpudiag::sm_sweep {

Result examine(Context& context);

}  // namespace gpudiag::sm_sweep
