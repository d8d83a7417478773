#pragma once

#include "checks/burn/operand_pool.hpp"
#include "checks/burn/progress.hpp"

namespace gpudiag::burn {

/// One type's share of a burn.
struct DtypePhase {
    OperandPools operand_pools;
    matmul::DotModel model;
    Random random;  ///< For its operand layouts.
    Seconds end{};  ///< As `BurnProgress` counts time. There is at least one round of load.
};

/// Throws an `Error` of the cause `unsupported` if the card lacks the type.
void run_phase(Context& context, Arena& arena, BurnProgress& progress, const DtypePhase& phase);

}  // namespace gpudiag::burn
