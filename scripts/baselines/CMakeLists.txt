# What scripts/bench measures gpudiag against: the same GPU work with no result checked.
add_custom_target(baselines)

function(add_baseline name library)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE gpudiag_options gpudiag_warnings CUDA::cudart_static ${library})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(baselines ${name})
endfunction()

add_baseline(bare_burn CUDA::cublas)
add_baseline(bare_copy "")
add_baseline(bare_matmul CUDA::cublas)
add_baseline(bare_svd CUDA::cusolver)
