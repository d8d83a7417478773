#pragma once

#include "kernels/burn/deal.hpp"
#include "kernels/runtime/backend.hpp"

namespace gpudiag::burn {

void launch_dealing(Stream stream, const Dealing& dealing);

/// Out is float, double or int32.
template <class Out>
void launch_audit(Stream stream, const Audit<Out>& audit);

}  // namespace gpudiag::burn
