# The library that `gpudiag run` injects. It loads the driver and CUPTI itself, and brings its own
# C++ runtime, since the program that it enters may have an older one.
find_path(CUPTI_INCLUDE_DIR cupti.h
  HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include)
if(NOT CUPTI_INCLUDE_DIR)
  message(STATUS "No cupti.h: this build has no agent, and cannot do gpudiag run")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp ${PROJECT_SOURCE_DIR}/lib/trace/*.cpp)
foreach(file file_handle shared_library linux/own_process linux/shared_file linux/shared_library)
  list(APPEND sources ${PROJECT_SOURCE_DIR}/lib/platform/${file}.cpp)
endforeach()
add_library(gpudiag_agent MODULE ${sources})
embed_kernels(gpudiag_agent ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu)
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
