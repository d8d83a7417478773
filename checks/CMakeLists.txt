file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(gpudiag_checks STATIC ${sources})
target_include_directories(gpudiag_checks SYSTEM PRIVATE ${CBLAS_INCLUDE_DIR} ${NANOFLANN_INCLUDE_DIR})
target_link_libraries(gpudiag_checks
  PUBLIC gpudiag_kernels nlohmann_json::nlohmann_json
  PRIVATE gpudiag_warnings BLAS::BLAS)
