# Stand-ins for the DLLs of the driver and of Windows, all in fakes/ beside the program.
function(add_fake name)
  add_library(fake_${name} SHARED ${ARGN})
  target_link_libraries(fake_${name} PRIVATE gpudiag_options)
  target_include_directories(fake_${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(fake_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fakes)
  add_dependencies(gpudiag_tests fake_${name})
endfunction()

file(GLOB strict ../strict/*.cpp)
add_fake(nvcuda ${strict})
add_fake(nvml ../made_nvml.cpp)
add_fake(dxgi dxgi.cpp)
add_fake(cublas64_12 ../paired_library.cpp)
add_fake(cusolver64_11 ../paired_library.cpp)
target_compile_definitions(fake_cublas64_12 PRIVATE VERSION=8)
target_compile_definitions(fake_cusolver64_11 PRIVATE IS_CUSOLVER)
target_link_libraries(fake_cusolver64_11 PRIVATE fake_cublas64_12)
