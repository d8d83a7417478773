#pragma once

/// What this system calls things.
namespace gpudiag::conventions {

inline constexpr const char* cuda_driver = "libcuda.so.1";

}  // namespace gpudiag::conventions
