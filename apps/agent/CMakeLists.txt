# The library that `gpudiag run` injects. It loads the driver and CUPTI itself, and brings its own
# C++ runtime, since the program that it enters may have an older one.
find_path(CUPTI_INCLUDE_DIR cupti.h
  HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include)
if(NOT CUPTI_INCLUDE_DIR)
  message(STATUS "No cupti.h: this build has no agent, and cannot do gpudiag run")
  return()
endif()

# CMake makes fat binaries only from version 3.27 on.
foreach(architecture ${CMAKE_CUDA_ARCHITECTURES})
  if(NOT architecture MATCHES "^([0-9]+[a-z]?)(-real|-virtual)?$")
    list(APPEND code -arch=${architecture})
    continue()
  endif()
  set(number ${CMAKE_MATCH_1})
  set(form "${CMAKE_MATCH_2}")
  if(NOT form STREQUAL -virtual)
    list(APPEND code -gencode=arch=compute_${number},code=sm_${number})
  endif()
  if(NOT form STREQUAL -real)
    list(APPEND code -gencode=arch=compute_${number},code=compute_${number})
  endif()
endforeach()
if(CMAKE_CUDA_HOST_COMPILER)
  list(APPEND code -ccbin=${CMAKE_CUDA_HOST_COMPILER})
endif()
set(fat_binary ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
add_custom_command(OUTPUT ${fat_binary} DEPFILE ${fat_binary}.d DEPENDS kernels.cu
  COMMAND ${CMAKE_CUDA_COMPILER} -fatbin -std=c++20 --expt-relaxed-constexpr -Wno-deprecated-gpu-targets
    ${code} -I${PROJECT_SOURCE_DIR} -MD -MF ${fat_binary}.d -MT ${fat_binary}
    ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o ${fat_binary}
  COMMENT "Building the agent's kernels" VERBATIM)
# As a source of its own, which a compiler cache can see the changes of.
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/kernel_image.cpp)
add_custom_command(OUTPUT ${embedded} DEPENDS ${fat_binary} embed.cmake
  COMMAND ${CMAKE_COMMAND} -DFROM=${fat_binary} -DTO=${embedded} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.cpp ${PROJECT_SOURCE_DIR}/lib/trace/*.cpp)
foreach(file file_handle_posix own_process_linux shared_file_linux shared_library_posix)
  list(APPEND sources ${PROJECT_SOURCE_DIR}/lib/platform/${file}.cpp)
endforeach()
add_library(gpudiag_agent MODULE ${sources} ${embedded})
target_compile_features(gpudiag_agent PRIVATE cxx_std_20)
target_compile_options(gpudiag_agent PRIVATE -fopenmp-simd)
target_include_directories(gpudiag_agent PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(gpudiag_agent SYSTEM PRIVATE ${CUPTI_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(gpudiag_agent PRIVATE gpudiag_warnings Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(gpudiag_agent PRIVATE -static-libstdc++ -static-libgcc
  LINKER:-z,nodelete,--no-undefined,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(gpudiag_agent PROPERTIES OUTPUT_NAME gpudiag-agent CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(gpudiag gpudiag_agent)
