#pragma once

#include "checks/core/context.hpp"

namespace gpudiag::sqrt_chain {

Result examine(Context& context);

}  // namespace gpudiag::sqrt_chain
