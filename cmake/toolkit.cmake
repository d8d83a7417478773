# Finds nvcc and CUDA's headers, and chooses the GPUs to build for.
find_package(CUDAToolkit 12.0 REQUIRED)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Machine code for each generation, since a driver cannot load PTX that is newer than itself.
  # Cards after the last of them get its PTX. 89 is there for its fp8 tensor cores.
  set(architectures 75 80 89 90)
  if(CUDAToolkit_VERSION VERSION_LESS 13.0)
    list(PREPEND architectures 50 60 70)
  endif()
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND architectures 100 120)
  endif()
  list(POP_BACK architectures newest)
  list(TRANSFORM architectures APPEND -real)
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} ${newest} CACHE STRING "GPUs to build for")
endif()
enable_language(CUDA)
