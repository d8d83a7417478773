# Stand-ins for NVIDIA's libraries, each in a folder of its own under fakes/ beside the program.
function(add_fake name file_name)
  add_library(fake_${name} MODULE ${name}.cpp)
  target_compile_features(fake_${name} PRIVATE cxx_std_20)
  set_target_properties(fake_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${file_name} SUFFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fakes/${name})
  add_dependencies(gpudiag_tests fake_${name})
endfunction()

add_fake(driver libcuda.so.1)
add_fake(nvml libnvidia-ml.so.1)
add_fake(faulty_cublas libcublas.so.${CUDAToolkit_VERSION_MAJOR})
target_link_libraries(fake_faulty_cublas PRIVATE CUDA::cublas ${CMAKE_DL_LIBS})
