add_library(gpudiag_checks STATIC
  core/blas.cpp
  core/context.cpp
  core/evidence.cpp
  core/job.cpp
  core/memory_fit.cpp
  core/parameters.cpp
  core/quantities.cpp
  core/redaction.cpp
  core/result.cpp
  core/serialise.cpp
  core/station.cpp
  diagnosis/diagnosis.cpp
  diagnosis/hardware_signatures.cpp
  diagnosis/numeric_signatures.cpp
  diagnosis/program_signatures.cpp
  files/keep.cpp
  files/npy_writer.cpp
  files/whole_file.cpp
  matmul/conclusion.cpp
  matmul/descriptor.cpp
  matmul/examination.cpp
  matmul/inputs.cpp
  matmul/large.cpp
  matmul/limits.cpp
  matmul/oracle.cpp
  matmul/reference.cpp
  matmul/replay.cpp
  matmul/request.cpp
  matmul/scalar.cpp
  registry.cpp)
target_include_directories(gpudiag_checks SYSTEM PRIVATE ${CBLAS_INCLUDE_DIR})
target_link_libraries(gpudiag_checks
  PUBLIC gpudiag_kernels nlohmann_json::nlohmann_json
  PRIVATE gpudiag_warnings BLAS::BLAS)
