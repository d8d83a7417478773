#pragma once

#include "checks/core/context.hpp"

namespace gpudiag::burn {

Result examine(Context& context);

}  // namespace gpudiag::burn
