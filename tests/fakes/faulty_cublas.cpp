// A cuBLAS that is the real one, but spoils the fp32 results of cublasGemmEx_64 or hangs.
//
//   FAKE_CUBLAS_FAULT        nan, low-bit or high-bit: once, in call number FAKE_CUBLAS_CALL;
//              stuck, no-work or tf32: in every call;
//              never-closes: cublasDestroy does not return

#include <cublas_v2.h>
#include <dlfcn.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

namespace {

std::string setting(const char* name) {
    const char* const value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::uint32_t spoiled(std::string_view fault, std::uint32_t bits) {
    if (fault == "low-bit" || fault == "high-bit") {
        return bits ^ (fault == "low-bit" ? 1U : 1U << 30U);
    }
    return fault == "nan" ? 0x7fff'ffffU : 0x3f9e'0419U;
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
    static int calls = 0;
    const std::string fault = setting("FAKE_CUBLAS_FAULT");
    if (fault == "no-work") {
        return CUBLAS_STATUS_SUCCESS;
    }
    const cublasStatus_t status =
        real(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type,
             ldc, fault == "tf32" ? CUBLAS_COMPUTE_32F_FAST_TF32 : sums, algo);
    const bool once = fault == "nan" || fault.ends_with("-bit");
    if (fault == "stuck" || (once && std::to_string(++calls) == setting("FAKE_CUBLAS_CALL"))) {
        auto* const place = static_cast<std::uint32_t*>(c) + (n / 3 * ldc) + (m / 2);
        cudaStream_t stream = nullptr;
        std::uint32_t bits = 0;
        // Copies of pageable memory are done with it when they return.
        cublasGetStream(handle, &stream);
        cublasGetVectorAsync(1, sizeof bits, place, 1, &bits, 1, stream);
        bits = spoiled(fault, bits);
        cublasSetVectorAsync(1, sizeof bits, &bits, 1, place, 1, stream);
    }
    return status;
}
