#pragma once

#include "checks/core/context.hpp"

namespace gpudiag::matmul {

/// Runs and judges one implementation in one type.
Result examine(Context& context);

}  // namespace gpudiag::matmul
