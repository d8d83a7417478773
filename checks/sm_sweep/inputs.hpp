#pragma once

#include <vector>

#include "kernels/sm_sweep/units.hpp"
#include "lib/base/random.hpp"

namespace gpudiag::sm_sweep {

/// Operands that use every bit of the unit's type, and for which it has one right answer.
std::vector<Word> make_operands(Unit unit, std::size_t round, Random random);

}  // namespace gpudiag::sm_sweep
