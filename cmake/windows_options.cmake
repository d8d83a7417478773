# What all code for Windows is built with.
target_compile_definitions(gpudiag_options INTERFACE NOMINMAX WIN32_LEAN_AND_MEAN _WIN32_WINNT=0x0A00)

# GCC cannot align the stack for AVX there, and yet uses the moves that need it (GCC bug 54412).
target_compile_options(gpudiag_options INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wa,-muse-unaligned-vector-move>")

# Each thread gets the stack that it has on Linux.
target_link_options(gpudiag_options INTERFACE -static LINKER:--stack,8388608)

enable_language(RC)
target_sources(gpudiag_options INTERFACE
  $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:${PROJECT_SOURCE_DIR}/lib/platform/windows/program.rc>)
