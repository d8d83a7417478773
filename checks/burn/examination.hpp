#pragma once

#include <array>

#include "checks/core/context.hpp"

namespace gpudiag::burn {

/// In the order of their turns.
inline constexpr std::array all_types{Dtype::fp32, Dtype::fp64, Dtype::tf32, Dtype::fp16,
                                      Dtype::bf16, Dtype::fp8,  Dtype::int8};

Result examine(Context& context);

}  // namespace gpudiag::burn
