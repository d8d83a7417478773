#pragma once

#include "kernels/burn/operand_layout.hpp"
#include "kernels/runtime/backend.hpp"

namespace gpudiag::burn {

void launch_operand_fill(Stream stream, const OperandFill& fill);

/// Out is float, double or int32.
template <class Out>
void launch_product_check(Stream stream, const ProductCheck<Out>& comparison);

}  // namespace gpudiag::burn
