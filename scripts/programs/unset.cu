// Mistaken programs that take new memory to hold zeros.

#include "scripts/programs/program.cuh"

constexpr int n = 100'000;

__global__ void multiply_into(float* a, float* b, float* c, int side) {
    const int row = index_y();
    const int column = index_x();
    for (int k = 0; k < side; ++k) {
        c[row * side + column] += a[row * side + k] * b[k * side + column];
    }
}

template <class T>
__global__ void sum(const T* x, T* total, int count) {
    if (const int i = index_x(); i < count) {
        atomicAdd(total, x[i]);
    }
}

__global__ void count_letters(const float* x, unsigned* counts, int count) {
    if (const int i = index_x(); i < count) {
        atomicAdd(&counts[static_cast<int>(x[i] * 1000) % 26], 1);
    }
}

__global__ void largest(const float* x, int* best, int count) {
    if (const int i = index_x(); i < count) {
        atomicMax(best, static_cast<int>(x[i] * 1000));
    }
}

__global__ void step(float* position, float* velocity, int count) {
    if (const int i = index_x(); i < count) {
        velocity[i] -= 0.01F * position[i];
        position[i] += 0.01F * velocity[i];
    }
}

void matmul_adds_to_unset() {
    const int side = 256;
    float* a = upload(some_values(side * side));
    float* c = allocate(side * side);
    multiply_into<<<dim3(side / 16, side / 16), dim3(16, 16)>>>(a, a, c, side);
    print_sum(download(c, side * side));
}

template <class T>
void total_unset() {
    T* total = allocate<T>(1);
    sum<<<blocks_for(n), 256>>>(upload(some_values<T>(n)), total, n);
    print_sum(download(total, 1));
}

void histogram_unset() {
    unsigned* counts = allocate<unsigned>(26);
    count_letters<<<blocks_for(n), 256>>>(upload(some_values(n)), counts, n);
    print_sum(download(counts, 26));
}

void maximum_unset() {
    int* best = allocate<int>(1);
    largest<<<blocks_for(n), 256>>>(upload(some_values(n)), best, n);
    print_sum(download(best, 1));
}

void pool_memory_unset() {
    float* position = upload(some_values(n));
    float* velocity = nullptr;
    cudaMallocAsync(&velocity, n * sizeof(float), nullptr);
    for (int i = 0; i < 10; ++i) {
        step<<<blocks_for(n), 256>>>(position, velocity, n);
    }
    cudaFreeAsync(velocity, nullptr);
    print_sum(download(position, n));
}

int main(int argc, char** argv) {
    return run_named(argc, argv,
                     {{"matmul-adds-to-unset", matmul_adds_to_unset},
                      {"float-total-unset", total_unset<float>},
                      {"double-total-unset", total_unset<double>},
                      {"histogram-unset", histogram_unset},
                      {"maximum-unset", maximum_unset},
                      {"pool-memory-unset", pool_memory_unset}});
}
