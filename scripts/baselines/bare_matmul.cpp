// bare_matmul N RUNS: multiplies N × N fp32 matrices with cuBLAS, and prints the best TFLOP/s.

#include <cublas_v2.h>

#include <algorithm>
#include <string>

#include "scripts/baselines/bare.hpp"

int main(int argc, char** argv) {
    using bare::must;
    must(argc != 3);
    const int n = std::stoi(argv[1]);
    const std::size_t size = static_cast<std::size_t>(n) * n;
    const std::vector<float> values = bare::random_values(size);
    auto* const a = bare::allocate<float>(3 * size);
    float* const b = a + size;
    float* const c = b + size;
    for (float* operand : {a, b}) {
        must(cudaMemcpy(operand, values.data(), size * sizeof(float), cudaMemcpyHostToDevice));
    }

    cublasHandle_t handle = nullptr;
    cudaEvent_t start = nullptr;
    cudaEvent_t stop = nullptr;
    must(cublasCreate(&handle));
    must(cudaEventCreate(&start));
    must(cudaEventCreate(&stop));
    const float one = 1;
    const float zero = 0;
    double best = 0;
    for (int run = std::stoi(argv[2]); run > 0; --run) {
        must(cudaEventRecord(start));
        must(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, n, a, n, &zero, c, n));
        must(cudaEventRecord(stop));
        must(cudaEventSynchronize(stop));
        float milliseconds = 0;
        must(cudaEventElapsedTime(&milliseconds, start, stop));
        best = std::max(best, 2e-9 * static_cast<double>(size) * n / milliseconds);
    }
    std::cout << best << "\n";
}
