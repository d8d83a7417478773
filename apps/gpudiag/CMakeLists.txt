add_library(gpudiag_app STATIC
  cli/command_line.cpp
  cli/invocation.cpp
  posix/blas_threads.cpp
  posix/channel.cpp
  posix/process.cpp
  posix/system.cpp
  render/csv.cpp
  render/formats.cpp
  render/junit.cpp
  render/layout.cpp
  render/markdown.cpp
  render/phrases.cpp
  render/status_line.cpp
  render/text.cpp
  run.cpp
  supervisor/lane.cpp
  supervisor/mishaps.cpp
  supervisor/protocol.cpp
  supervisor/stage_times.cpp
  supervisor/supervisor.cpp
  supervisor/watch.cpp
  supervisor/worker.cpp)
target_link_libraries(gpudiag_app PUBLIC gpudiag_checks PRIVATE gpudiag_warnings CLI11::CLI11)

string(REGEX REPLACE "([0-9]+[a-z]?)(-real|-virtual)?" "sm_\\1" built_for "${CMAKE_CUDA_ARCHITECTURES}")
list(JOIN built_for " " built_for)
set_property(SOURCE run.cpp cli/command_line.cpp PROPERTY COMPILE_DEFINITIONS
  GPUDIAG_VERSION="${PROJECT_VERSION}" GPUDIAG_ARCHITECTURES="${built_for}")

add_executable(gpudiag main.cpp)
target_link_libraries(gpudiag PRIVATE gpudiag_app gpudiag_warnings)
set_target_properties(gpudiag PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  INSTALL_RPATH_USE_LINK_PATH ON)

include(GNUInstallDirs)
install(TARGETS gpudiag)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
