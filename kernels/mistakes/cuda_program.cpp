#include <cuda.h>
#include <cuda_runtime_api.h>

#include <bit>
#include <numeric>
#include <vector>

#include "kernels/mistakes/kernels.hpp"
#include "kernels/mistakes/mistakes.hpp"
#include "lib/base/range.hpp"
#include "lib/platform/shared_library.hpp"

namespace gpudiag::mistakes {
namespace {

float* allocate(std::size_t bytes) {
    void* memory = nullptr;
    cudaMalloc(&memory, bytes);
    return static_cast<float*>(memory);
}

std::size_t real_size_of(const float* memory) {
    CUdeviceptr base = 0;
    std::size_t bytes = 0;
    if (const auto driver = SharedLibrary::open("libcuda.so.1")) {
        GPUDIAG_FUNCTION(*driver, cuMemGetAddressRange_v2)(&base, &bytes,
                                                           std::bit_cast<CUdeviceptr>(memory));
    }
    return bytes;
}

}  // namespace

void run_program(Mistake mistake, int device) {
    using enum Mistake;
    constexpr unsigned n = 1'000'003;
    constexpr std::size_t bytes = n * sizeof(float);
    std::vector<float> values(n);
    std::iota(values.begin(), values.end(), mistake == non_finite ? -10.0F : 0.0F);

    cudaSetDevice(device);
    float* const x = allocate(bytes);
    float* const y = allocate(bytes);
    if (x == nullptr || y == nullptr) {
        return;
    }
    cudaMemcpy(x, values.data(), mistake == short_copy ? n : bytes, cudaMemcpyHostToDevice);

    LaunchShape shape{.blocks = mistake == tail_unwritten ? n / 256 : ceil_div(n, 256),
                      .threads = 256};
    shape.threads = mistake == launch_rejected ? 2048 : shape.threads;
    const bool may_overrun =
        mistake == out_of_bounds && real_size_of(x) > bytes + 4 && real_size_of(y) > bytes + 4;
    if (mistake == race) {
        cudaMemset(y, 0, bytes);
        launch_racy_sums(shape, x, y, n);
    } else if (mistake == unset_memory) {
        launch_add_roots(shape, x, y, n);
    } else {
        launch_roots(shape, x, y, may_overrun ? n + 1 : n);
    }
    if (mistake == never_downloaded) {
        cudaDeviceSynchronize();
    } else {
        cudaMemcpy(values.data(), y, bytes, cudaMemcpyDeviceToHost);
    }
    cudaFree(x);
    cudaFree(y);
}

}  // namespace gpudiag::mistakes
