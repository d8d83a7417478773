# A file that needs CUDA is a .cu, or is named for the library that it calls: cuda_*, cublas, ...
file(GLOB_RECURSE device_sources CONFIGURE_DEPENDS *.cu)
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS cu*.cpp)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${cuda_sources} ${CMAKE_CURRENT_SOURCE_DIR}/runtime/nvml.cpp)

add_source_library(kernels ${sources})
target_link_libraries(gpudiag_kernels PUBLIC gpudiag_platform PRIVATE gpudiag_blas)

if(GPUDIAG_CUDA)
  target_sources(gpudiag_kernels PRIVATE ${cuda_sources})
  embed_kernels(gpudiag_kernels ${device_sources})
  # NVIDIA's libraries are all loaded at first use: only their headers are needed here.
  target_include_directories(gpudiag_kernels SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${CMAKE_CURRENT_BINARY_DIR})

  # The runtime's name for each status, as rows of a table.
  find_file(CUDA_DRIVER_TYPES driver_types.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
  file(STRINGS ${CUDA_DRIVER_TYPES} rows REGEX "^ *cudaError[A-Za-z0-9]+ *= *[0-9]+")
  list(TRANSFORM rows REPLACE "^ *([A-Za-z0-9]+) *= *([0-9]+).*" "{\\2, \"\\1\"}")
  list(JOIN rows ",\n" rows)
  file(CONFIGURE OUTPUT cuda_error_names.inc CONTENT "${rows}\n")

  find_path(NVML_INCLUDE_DIR nvml.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${PROJECT_SOURCE_DIR}/.deps/nvml)
  if(NVML_INCLUDE_DIR)
    target_sources(gpudiag_kernels PRIVATE runtime/nvml.cpp)
    target_include_directories(gpudiag_kernels SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
  else()
    message(STATUS "No nvml.h: this build cannot read the driver's version or the GPU's clocks")
  endif()
endif()

set_property(SOURCE runtime/telemetry.cpp PROPERTY COMPILE_DEFINITIONS
  GPUDIAG_WITH_NVML=$<AND:$<BOOL:${GPUDIAG_CUDA}>,$<BOOL:${NVML_INCLUDE_DIR}>>)
set_property(SOURCE runtime/libraries.cpp PROPERTY COMPILE_DEFINITIONS
  GPUDIAG_TOOLKIT_LIBRARIES="$<$<NOT:$<BOOL:${GPUDIAG_PORTABLE}>>:${CUDAToolkit_LIBRARY_DIR}>")
