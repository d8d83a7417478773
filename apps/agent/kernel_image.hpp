#pragma once

namespace gpudiag::agent {

/// kernels.cu as a fat binary. The build writes this function.
const void* kernel_image();

}  // namespace gpudiag::agent
