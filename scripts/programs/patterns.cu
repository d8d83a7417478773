// Right programs that do what mistaken ones do: they fail calls, copy parts, or vary between runs.

#include <curand_kernel.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "scripts/programs/program.cuh"

constexpr int n = 65536;

__global__ void reduce_in_place(float* x, int half) {
    if (const int i = index_x(); i < half) {
        x[i] += x[i + half];
    }
}

__global__ void sum_atomically(const float* x, float* total, int count) {
    if (const int i = index_x(); i < count) {
        atomicAdd(total, x[i]);
    }
}

__global__ void keep_large(const float* x, float* kept, int* kept_count, int count) {
    if (const int i = index_x(); i < count && x[i] > 1.75F) {
        kept[atomicAdd(kept_count, 1)] = x[i];
    }
}

__global__ void print_first(const float* x, float* y) {
    y[threadIdx.x] = 2 * x[threadIdx.x];
    printf("%g\n", y[threadIdx.x]);
}

__global__ void seed_generators(curandState* states) {
    curand_init(1, index_x(), 0, &states[index_x()]);
}

__global__ void draw_bits(curandState* states, unsigned* bits, int count) {
    curandState state = states[index_x()];
    for (int i = index_x(); i < count; i += gridDim.x * blockDim.x) {
        bits[i] = curand(&state);
    }
    states[index_x()] = state;
}

__global__ void add_mask(const float* x, const float* mask, float* y, int count) {
    if (const int i = index_x(); i < count) {
        y[i] = x[i] + mask[i];
    }
}

__global__ void nearest(const float* points, float* scratch, int* neighbours, int count) {
    const int i = index_x();
    scratch[i] = INFINITY;
    for (int j = 0; j < count; ++j) {
        if (const float distance = fabsf(points[i] - points[j]); j != i && distance < scratch[i]) {
            scratch[i] = distance;
            neighbours[i] = j;
        }
    }
}

bool is_near(float value, double exact) { return std::abs(value - exact) < 1e-3 * exact; }

double sum_of(const std::vector<float>& values) {
    return std::accumulate(values.begin(), values.end(), 0.0);
}

void reduction_in_place() {
    float* x = upload(some_values(n));
    for (int half = n / 2; half > 0; half /= 2) {
        reduce_in_place<<<blocks_for(half), 256>>>(x, half);
    }
    require(is_near(download(x, 1)[0], sum_of(some_values(n))));
}

void atomic_sum() {
    float* total = zeros(1);
    sum_atomically<<<blocks_for(n), 256>>>(upload(some_values(n)), total, n);
    require(is_near(download(total, 1)[0], sum_of(some_values(n))));
}

void compaction() {
    float* kept = allocate(n);
    int* count = zeros<int>(1);
    keep_large<<<blocks_for(n), 256>>>(upload(some_values(n)), kept, count, n);
    std::vector<float> values = download(kept, n);
    values.resize(download(count, 1)[0]);
    require(!values.empty() && *std::min_element(values.begin(), values.end()) > 1.75F);
}

void allocation_retried() {
    float* y = nullptr;
    for (std::size_t bytes = std::size_t{1} << 42;
         bytes > 0 && cudaMalloc(&y, bytes) != cudaSuccess;) {
        bytes /= 4096;
    }
    cudaGetLastError();
    square_roots<<<blocks_for(n), 256>>>(upload(std::vector<float>(n, 4)), y, n);
    require(download(y, n) == std::vector<float>(n, 2));
}

void launch_retried() {
    float* x = upload(std::vector<float>(n, 4));
    for (int threads = 4096; threads > 0; threads /= 2) {
        square_roots<<<blocks_for(n, threads), threads>>>(x, x, n);
        if (cudaGetLastError() == cudaSuccess) {
            break;
        }
    }
    require(download(x, n) == std::vector<float>(n, 2));
}

void kernel_prints() {
    print_first<<<1, 4>>>(upload(some_values(4)), allocate(4));
    require(cudaDeviceSynchronize() == cudaSuccess);
}

void only_timed() {
    float* x = allocate(n);
    float* y = allocate(n);
    cudaEvent_t start = nullptr;
    cudaEvent_t stop = nullptr;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaEventRecord(start);
    square_roots<<<blocks_for(n), 256>>>(x, y, n);
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    float milliseconds = 0;
    require(cudaEventElapsedTime(&milliseconds, start, stop) == cudaSuccess);
}

void random_bits() {
    const int count = 1 << 22;
    curandState* states = allocate<curandState>(1024);
    unsigned* bits = allocate<unsigned>(count);
    seed_generators<<<4, 256>>>(states);
    draw_bits<<<4, 256>>>(states, bits, count);
    const std::vector<unsigned> drawn = download(bits, count);
    require(is_near(std::accumulate(drawn.begin(), drawn.end(), 0.0) / count, 0x1p31));
}

void masked_with_infinity() {
    std::vector<float> mask(n);
    std::fill(mask.begin() + n / 2, mask.end(), -INFINITY);
    float* y = allocate(n);
    add_mask<<<blocks_for(n), 256>>>(upload(some_values(n)), upload(mask), y, n);
    require(std::isinf(download(y, n).back()));
}

void knn_with_scratch() {
    const int count = 2048;
    int* neighbours = allocate<int>(count);
    nearest<<<count / 256, 256>>>(upload(some_values(count)), allocate(4 * count), neighbours,
                                  count);
    const std::vector<int> found = download(neighbours, count);
    require(*std::max_element(found.begin(), found.end()) < count);
}

int main(int argc, char** argv) {
    return run_named(argc, argv,
                     {{"reduction-in-place", reduction_in_place},
                      {"atomic-sum", atomic_sum},
                      {"compaction", compaction},
                      {"allocation-retried", allocation_retried},
                      {"launch-retried", launch_retried},
                      {"kernel-prints", kernel_prints},
                      {"only-timed", only_timed},
                      {"random-bits", random_bits},
                      {"masked-with-infinity", masked_with_infinity},
                      {"knn-with-scratch", knn_with_scratch}});
}
