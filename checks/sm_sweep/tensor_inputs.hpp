#pragma once

#include "checks/sm_sweep/inputs.hpp"
#include "lib/verify/matmul/data.hpp"

namespace gpudiag::sm_sweep {

/// A quarter of the products are of integers, which test the sums, and a quarter one-hot, which
/// test the multipliers. The rest are of dense `data`. Each warp of a block gets all three.
ProbeInputs make_tensor_inputs(ThreadPool& pool, const DeviceFacts& device, Unit unit,
                               matmul::Data data, std::uint64_t seed);

}  // namespace gpudiag::sm_sweep
