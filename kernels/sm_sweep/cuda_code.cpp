#include <cuda.h>

#include "kernels/sm_sweep/kernels.hpp"

namespace gpudiag::sm_sweep {

bool has_code_for(Unit unit) {
    return capability_of_code(kernel_for(unit)) >= first_capability(unit) &&
           (unit != Unit::tensor_fp8 || CUDA_VERSION >= 12040);
}

}  // namespace gpudiag::sm_sweep
