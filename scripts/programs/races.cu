// Mistaken programs in which threads, or the host, do not wait for each other.

#include <chrono>
#include <mutex>
#include <thread>

#include "scripts/programs/program.cuh"

constexpr int n = 1 << 20;

__global__ void sum_plainly(const float* x, float* total, int count) {
    if (const int i = index_x(); i < count) {
        *total += x[i];
    }
}

__global__ void count_plainly(const float* x, int* bins, int count) {
    if (const int i = index_x(); i < count) {
        ++bins[static_cast<int>((x[i] - 1) * 255)];
    }
}

__global__ void reverse_in_place(float* x, int count) {
    if (const int i = index_x(); i < count) {
        x[i] = x[count - 1 - i];
    }
}

__global__ void tiled_without_barrier(const float* a, const float* b, float* c, int side) {
    __shared__ float of_a[32][32];
    __shared__ float of_b[32][32];
    float sum = 0;
    for (int tile = 0; tile < side; tile += 32) {
        of_a[threadIdx.y][threadIdx.x] = a[index_y() * side + tile + threadIdx.x];
        of_b[threadIdx.y][threadIdx.x] = b[(tile + threadIdx.y) * side + index_x()];
        __syncthreads();
        for (int k = 0; k < 32; ++k) {
            sum += of_a[threadIdx.y][k] * of_b[k][threadIdx.x];
        }
    }
    c[index_y() * side + index_x()] = sum;
}

__global__ void block_sums_without_barrier(const float* x, float* sums) {
    __shared__ volatile float part[256];
    part[threadIdx.x] = x[index_x()];
    __syncthreads();
    for (int half = 128; half > 0; half /= 2) {
        if (threadIdx.x < half) {
            part[threadIdx.x] = part[threadIdx.x] + part[threadIdx.x + half];
        }
    }
    if (threadIdx.x == 0) {
        sums[blockIdx.x] = part[0];
    }
}

void sum_without_atomics() {
    float* total = zeros(1);
    sum_plainly<<<blocks_for(n), 256>>>(upload(some_values(n)), total, n);
    print_sum(download(total, 1));
}

void histogram_without_atomics() {
    int* bins = zeros<int>(256);
    count_plainly<<<blocks_for(n), 256>>>(upload(some_values(n)), bins, n);
    print_sum(download(bins, 256));
}

void reversed_in_place() {
    float* x = upload(some_values(n));
    reverse_in_place<<<blocks_for(n), 256>>>(x, n);
    print_sum(download(x, n));
}

void matmul_without_barrier() {
    const int side = 256;
    float* a = upload(some_values(side * side));
    float* c = allocate(side * side);
    tiled_without_barrier<<<dim3(side / 32, side / 32), dim3(32, 32)>>>(a, a, c, side);
    print_sum(download(c, side * side));
}

void reduction_without_barrier() {
    const int blocks = 1024;
    float* sums = allocate(blocks);
    block_sums_without_barrier<<<blocks, 256>>>(upload(some_values(blocks * 256)), sums);
    print_sum(download(sums, blocks));
}

void read_before_copy_arrives() {
    float* x = upload(some_values(n));
    float* result = nullptr;
    cudaMallocHost(&result, n * sizeof(float));
    square_roots<<<blocks_for(n), 256>>>(x, x, n);
    cudaMemcpyAsync(result, x, n * sizeof(float), cudaMemcpyDeviceToHost);
    std::printf("the last is %g\n", result[n - 1]);
    cudaDeviceSynchronize();
}

/// A worker holds a lock while it waits for its stream, whose callback needs that lock. The
/// callback gives up after a while, so that the program ends by itself.
void svd_workers_deadlock() {
    static std::timed_mutex results;
    const auto report = [](void* /*data*/) {
        const std::unique_lock lock(results, std::chrono::seconds(12));
    };
    float* x = upload(some_values(n));
    square_roots<<<blocks_for(n), 256>>>(x, x, n);
    cudaDeviceSynchronize();
    std::thread([&] {
        const std::scoped_lock lock(results);
        cudaLaunchHostFunc(cudaStreamPerThread, report, nullptr);
        cudaStreamSynchronize(cudaStreamPerThread);
    }).join();
    print_sum(download(x, n));
}

int main(int argc, char** argv) {
    return run_named(argc, argv,
                     {{"sum-without-atomics", sum_without_atomics},
                      {"histogram-without-atomics", histogram_without_atomics},
                      {"reversed-in-place", reversed_in_place},
                      {"matmul-without-barrier", matmul_without_barrier},
                      {"reduction-without-barrier", reduction_without_barrier},
                      {"read-before-copy-arrives", read_before_copy_arrives},
                      {"svd-workers-deadlock", svd_workers_deadlock}});
}
