#pragma once

#include "checks/core/context.hpp"

namespace gpudiag::matmul {

/// Judges the product in --result, which was summed in an unknown order.
Result judge_own_result(Context& context);

}  // namespace gpudiag::matmul
