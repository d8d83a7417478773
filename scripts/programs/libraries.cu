// Right and mistaken programs that use cuBLAS, cuFFT and cuSOLVER.

#include <cublas_v2.h>
#include <cufft.h>
#include <cusolverDn.h>

#include <cmath>
#include <future>

#include "scripts/programs/program.cuh"

constexpr int side = 500;

/// C = A·A + beta·C, in a new C. With a beta of 0, cuBLAS does not read it.
std::vector<float> product_of_ones(float beta) {
    cublasHandle_t handle = nullptr;
    cublasCreate(&handle);
    const float* a = upload(std::vector<float>(side * side, 1));
    float* c = allocate(side * side);
    const float alpha = 1;
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &alpha, a, side, a, side, &beta,
                c, side);
    float norm = 0;
    cublasSnrm2(handle, side * side, a, 1, &norm);
    cublasDestroy(handle);
    return download(c, side * side);
}

void cublas_product() { require(product_of_ones(0) == std::vector<float>(side * side, side)); }

void cublas_adds_to_unset() { print_sum(product_of_ones(1)); }

/// In place, with the two floats of padding that the spectrum needs.
void cufft_in_place() {
    const int n = 3000;
    const std::vector<float> signal = some_values(n);
    float* x = allocate(n + 2);
    cudaMemcpy(x, signal.data(), n * sizeof(float), cudaMemcpyHostToDevice);
    cufftHandle forward = 0;
    cufftHandle backward = 0;
    cufftPlan1d(&forward, n, CUFFT_R2C, 1);
    cufftPlan1d(&backward, n, CUFFT_C2R, 1);
    cufftExecR2C(forward, x, reinterpret_cast<cufftComplex*>(x));
    cufftExecC2R(backward, reinterpret_cast<cufftComplex*>(x), x);
    require(std::abs(download(x, n)[7] / n - signal[7]) < 1e-4);
    cufftDestroy(forward);
    cufftDestroy(backward);
}

/// Returns U. `job` is 'A' to compute the vectors, and 'N' to leave them out.
std::vector<float> left_vectors(char job) {
    const int n = 24;
    cusolverDnHandle_t handle = nullptr;
    cusolverDnCreate(&handle);
    int work_size = 0;
    cusolverDnSgesvd_bufferSize(handle, n, n, &work_size);
    float* u = allocate(n * n);
    int* info = allocate<int>(1);
    cusolverDnSgesvd(handle, job, job, n, n, upload(some_values(n * n)), n, allocate(n), u, n,
                     allocate(n * n), n, allocate(work_size), work_size, nullptr, info);
    require(download(info, 1)[0] == 0);
    cusolverDnDestroy(handle);
    return download(u, n * n);
}

void svd_from_threads() {
    std::vector<std::future<void>> jobs;
    for (int i = 0; i < 4; ++i) {
        jobs.push_back(
            std::async(std::launch::async, [] { require(std::abs(left_vectors('A')[0]) > 0.1F); }));
    }
}

void svd_vectors_not_asked_for() { print_sum(left_vectors('N')); }

int main(int argc, char** argv) {
    return run_named(argc, argv,
                     {{"cublas-product", cublas_product},
                      {"cublas-adds-to-unset", cublas_adds_to_unset},
                      {"cufft-in-place", cufft_in_place},
                      {"svd-from-threads", svd_from_threads},
                      {"svd-vectors-not-asked-for", svd_vectors_not_asked_for}});
}
