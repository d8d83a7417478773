#pragma once

#include "kernels/runtime/backend.hpp"
#include "kernels/sm_sweep/units.hpp"
#include "lib/base/range.hpp"

namespace gpudiag::sm_sweep {

/// Whether the code that this card runs has the unit. It may be for an older generation.
bool has_code_for(Unit unit);

/// Each of the `blocks` writes its own plane of the answers, and its own entry of `sms`.
void launch_unit_test(Stream stream, Unit unit, const UnitTest& test, SmId* sms, Range blocks);

}  // namespace gpudiag::sm_sweep
