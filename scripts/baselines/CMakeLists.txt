# What scripts/bench measures gpudiag against: the same GPU work with no result checked.
add_executable(bare_matmul bare_matmul.cpp)
target_link_libraries(bare_matmul PRIVATE gpudiag_options gpudiag_warnings CUDA::cudart_static CUDA::cublas)

add_custom_target(baselines DEPENDS bare_matmul)
set_target_properties(bare_matmul PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
