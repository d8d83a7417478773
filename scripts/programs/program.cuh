#pragma once

#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <vector>

/// What the sample programs share. Like the programs in forum posts, the mistaken ones check no
/// status and free nothing. None of them touches memory that is not its own.

/// Runs the program that the first argument names.
inline int run_named(int argc, char** argv, const std::map<std::string, void (*)()>& programs) {
    const auto program = programs.find(argc == 2 ? argv[1] : "");
    if (program == programs.end()) {
        std::fputs("name one of the programs in programs.json\n", stderr);
        return 2;
    }
    program->second();
    return 0;
}

/// A right program ends with this, so that a watcher which changed its results would be found out.
inline void require(bool is_right) {
    if (!is_right || cudaGetLastError() != cudaSuccess) {
        std::puts("the result is wrong");
        std::exit(1);
    }
}

/// The same in every run, and between 1 and 2.
template <class T = float>
std::vector<T> some_values(std::size_t count) {
    std::mt19937 generator(count);
    std::vector<T> values(count);
    for (T& value : values) {
        value = 1 + static_cast<T>(generator() >> 8) / (1 << 24);
    }
    return values;
}

template <class T = float>
T* allocate(std::size_t count) {
    T* memory = nullptr;
    cudaMalloc(&memory, count * sizeof(T));
    return memory;
}

template <class T = float>
T* zeros(std::size_t count) {
    T* memory = allocate<T>(count);
    cudaMemset(memory, 0, count * sizeof(T));
    return memory;
}

template <class T>
T* upload(const std::vector<T>& values) {
    T* memory = allocate<T>(values.size());
    cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    return memory;
}

template <class T>
std::vector<T> download(const T* memory, std::size_t count) {
    std::vector<T> values(count);
    cudaMemcpy(values.data(), memory, count * sizeof(T), cudaMemcpyDeviceToHost);
    return values;
}

template <class T>
void print_sum(const std::vector<T>& values) {
    std::printf("the sum is %g\n", std::accumulate(values.begin(), values.end(), 0.0));
}

inline int blocks_for(int count, int threads = 256) { return (count + threads - 1) / threads; }

__device__ inline int index_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int index_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

template <class T>
__global__ void square_roots(const T* x, T* y, int n) {
    if (const int i = index_x(); i < n) {
        y[i] = sqrt(x[i]);
    }
}
