#pragma once

#include "checks/core/context.hpp"

namespace gpudiag::memory {

Result examine(Context& context);

}  // namespace gpudiag::memory
