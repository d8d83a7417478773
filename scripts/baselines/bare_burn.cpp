// bare_burn fp32|bf16 SIDE DEPTH SECONDS: repeats one cuBLAS product of burn's shape on uniform
// values, and prints the TFLOP/s.

#include <cublas_v2.h>

#include <bit>
#include <chrono>
#include <string>

#include "scripts/baselines/bare.hpp"

int main(int argc, char** argv) {
    using bare::must;
    must(argc != 5);
    const bool is_fp32 = std::string(argv[1]) == "fp32";
    const int side = std::stoi(argv[2]);
    const int depth = std::stoi(argv[3]);
    const std::size_t size = static_cast<std::size_t>(side) * depth;
    const std::size_t width = is_fp32 ? 4 : 2;

    // Like burn's, the operands repeat 32 lines each.
    const std::vector<float> wide = bare::random_values(std::size_t{64} * depth);
    std::vector<std::uint16_t> narrow;
    narrow.reserve(wide.size());
    for (const float value : wide) {
        narrow.push_back(static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(value) >> 16U));
    }
    const auto* const lines =
        static_cast<const char*>(is_fp32 ? static_cast<const void*>(wide.data()) : narrow.data());
    const std::size_t stock_bytes = wide.size() / 2 * width;
    auto* const a = bare::allocate<char>(2 * size * width);
    char* const b = a + (size * width);
    for (std::size_t offset = 0; offset < size * width; offset += stock_bytes) {
        must(cudaMemcpy(a + offset, lines, stock_bytes, cudaMemcpyHostToDevice));
        must(cudaMemcpy(b + offset, lines + stock_bytes, stock_bytes, cudaMemcpyHostToDevice));
    }
    auto* const c = bare::allocate<float>(static_cast<std::size_t>(side) * side);

    cublasHandle_t handle = nullptr;
    must(cublasCreate(&handle));
    const cudaDataType_t type = is_fp32 ? CUDA_R_32F : CUDA_R_16BF;
    const auto multiply = [&](int times) {
        const float one = 1;
        const float zero = 0;
        for (int i = 0; i < times; ++i) {
            must(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, side, side, depth, &one, b, type,
                              depth, a, type, depth, &zero, c, CUDA_R_32F, side, CUBLAS_COMPUTE_32F,
                              CUBLAS_GEMM_DEFAULT));
        }
        must(cudaDeviceSynchronize());
        return 2.0 * times * side * static_cast<double>(size);
    };
    multiply(1);
    const auto start = std::chrono::steady_clock::now();
    std::chrono::duration<double> elapsed{};
    double flops = 0;
    while (elapsed.count() < std::stod(argv[4])) {
        flops += multiply(20);
        elapsed = std::chrono::steady_clock::now() - start;
    }
    std::cout << 1e-12 * flops / elapsed.count() << "\n";
}
