#pragma once

#include "lib/harness/context.hpp"

namespace gpudiag::matmul {

/// Judges the product in --result, which was summed in an unknown order.
Result verify_user_result(Context& context);

}  // namespace gpudiag::matmul
