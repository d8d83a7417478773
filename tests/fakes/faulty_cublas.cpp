// A cuBLAS that is the real one, but spoils the fp32 results of cublasGemmEx_64 and cublasLtMatmul,
// or hangs.
//
//   FAKE_CUBLAS_FAULT   nan, low-bit or high-bit: once, in call number FAKE_CUBLAS_CALL;
//                       stuck, no-work or tf32: in every call;
//                       dense: flips bit FAKE_CUBLAS_BIT, in every call on dense real operands;
//                       never-closes: cublasDestroy does not return

#include <cublasLt.h>
#include <cublas_v2.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "lib/base/dtype.hpp"

namespace {

using gpudiag::Dtype;

std::string setting(const char* name) {
    const char* const value = std::getenv(name);
    return value != nullptr ? value : "";
}

/// What both functions are told. C is by columns.
struct Call {
    const void* a;
    const void* b;
    cudaDataType type;
    void* c;
    std::int64_t rows;
    std::int64_t cols;
    std::int64_t pitch;
    cudaStream_t stream;
};

Dtype dtype_of(cudaDataType type) {
    switch (type) {
        case CUDA_R_16F: return Dtype::fp16;
        case CUDA_R_16BF: return Dtype::bf16;
        case CUDA_R_8F_E4M3: return Dtype::fp8;
        default: return Dtype::fp32;
    }
}

/// Whether many of the first values lie between 0 and 1 in size, as no zero or integer does.
bool is_dense_and_real(const void* operand, Dtype type, cudaStream_t stream) {
    constexpr int count = 32;
    const gpudiag::NumberFormat format = format_of(type);
    std::array<std::byte, sizeof(float) * count> bytes{};
    // Copies of pageable memory are done with it when they return.
    cublasGetVectorAsync(count, static_cast<int>(format.bytes), operand, 1, bytes.data(), 1,
                         stream);
    int fractions = 0;
    for (std::size_t i = 0; i < count; ++i) {
        const std::uint64_t bits = load_bits(bytes, type, i);
        const auto field =
            static_cast<int>((bits >> format.fraction_bits) % (1U << format.exponent_bits));
        const bool is_below_one = field > 0 && field + format.min_exponent() <= 0;
        fractions += is_below_one ? 1 : 0;
    }
    return fractions >= count / 4;
}

std::uint32_t spoiled(std::string_view fault, std::uint32_t bits) {
    if (fault == "dense") {
        return bits ^ (1U << std::stoul(setting("FAKE_CUBLAS_BIT")));
    }
    if (fault == "low-bit" || fault == "high-bit") {
        return bits ^ (fault == "low-bit" ? 1U : 1U << 30U);
    }
    return fault == "nan" ? 0x7fff'ffffU : 0x3f9e'0419U;
}

void spoil(const std::string& fault, const Call& call) {
    static int calls = 0;
    const bool once = fault == "nan" || fault.ends_with("-bit");
    const auto is_dense = [&](const void* operand) {
        return is_dense_and_real(operand, dtype_of(call.type), call.stream);
    };
    if (fault == "stuck" || (once && std::to_string(++calls) == setting("FAKE_CUBLAS_CALL")) ||
        (fault == "dense" && is_dense(call.a) && is_dense(call.b))) {
        auto* const place =
            static_cast<std::uint32_t*>(call.c) + (call.cols / 3 * call.pitch) + (call.rows / 2);
        std::uint32_t bits = 0;
        cublasGetVectorAsync(1, sizeof bits, place, 1, &bits, 1, call.stream);
        bits = spoiled(fault, bits);
        cublasSetVectorAsync(1, sizeof bits, &bits, 1, place, 1, call.stream);
    }
}

template <class T>
T attribute_of(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t attribute) {
    T value{};
    std::size_t written = 0;
    cublasLtMatrixLayoutGetAttribute(layout, attribute, &value, sizeof value, &written);
    return value;
}

}  // namespace

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
    while (setting("FAKE_CUBLAS_FAULT") == "never-closes") {
        pause();
    }
    using Destroy = cublasStatus_t(cublasHandle_t);
    return reinterpret_cast<Destroy*>(dlsym(RTLD_NEXT, "cublasDestroy_v2"))(handle);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name,readability-function-size)
cublasStatus_t cublasGemmEx_64(cublasHandle_t handle, cublasOperation_t op_a,
                               cublasOperation_t op_b, std::int64_t m, std::int64_t n,
                               std::int64_t k, const void* alpha, const void* a,
                               cudaDataType a_type, std::int64_t lda, const void* b,
                               cudaDataType b_type, std::int64_t ldb, const void* beta, void* c,
                               cudaDataType c_type, std::int64_t ldc, cublasComputeType_t sums,
                               cublasGemmAlgo_t algo) {
    using Gemm =
        cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, std::int64_t,
                       std::int64_t, std::int64_t, const void*, const void*, cudaDataType,
                       std::int64_t, const void*, cudaDataType, std::int64_t, const void*, void*,
                       cudaDataType, std::int64_t, cublasComputeType_t, cublasGemmAlgo_t);
    static const auto real = reinterpret_cast<Gemm*>(dlsym(RTLD_NEXT, "cublasGemmEx_64"));
    const std::string fault = setting("FAKE_CUBLAS_FAULT");
    if (fault == "no-work") {
        return CUBLAS_STATUS_SUCCESS;
    }
    const cublasStatus_t status =
        real(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type,
             ldc, fault == "tf32" ? CUBLAS_COMPUTE_32F_FAST_TF32 : sums, algo);
    cudaStream_t stream = nullptr;
    cublasGetStream(handle, &stream);
    spoil(fault, {a, b, a_type, c, m, n, ldc, stream});
    return status;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name,readability-function-size)
cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* algo,
                              void* workspace, std::size_t workspace_bytes, cudaStream_t stream) {
    static const auto real =
        reinterpret_cast<decltype(&cublasLtMatmul)>(dlsym(RTLD_NEXT, "cublasLtMatmul"));
    const std::string fault = setting("FAKE_CUBLAS_FAULT");
    if (fault == "no-work") {
        return CUBLAS_STATUS_SUCCESS;
    }
    if (fault == "tf32") {
        const cublasComputeType_t sums = CUBLAS_COMPUTE_32F_FAST_TF32;
        cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, &sums,
                                       sizeof sums);
        algo = nullptr;
    }
    const cublasStatus_t status =
        real(handle, operation, alpha, a, a_layout, b, b_layout, beta, c, c_layout, d, d_layout,
             algo, workspace, workspace_bytes, stream);
    spoil(fault, {a, b, attribute_of<cudaDataType>(a_layout, CUBLASLT_MATRIX_LAYOUT_TYPE), d,
                  attribute_of<std::int64_t>(d_layout, CUBLASLT_MATRIX_LAYOUT_ROWS),
                  attribute_of<std::int64_t>(d_layout, CUBLASLT_MATRIX_LAYOUT_COLS),
                  attribute_of<std::int64_t>(d_layout, CUBLASLT_MATRIX_LAYOUT_LD), stream});
    return status;
}
