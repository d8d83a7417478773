#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <source_location>
#include <vector>

namespace bare {

/// A baseline that failed would make a ratio meaningless. Every library's success is 0.
template <class Status>
void must(Status status, std::source_location where = std::source_location::current()) {
    if (static_cast<int>(status) != 0) {
        std::cerr << "status " << static_cast<int>(status) << " at line " << where.line() << "\n";
        std::exit(EXIT_FAILURE);
    }
}

/// Values in [-1, 1), cheaply: a GPU draws less power on zeros, and runs faster.
inline std::vector<float> random_values(std::size_t count) {
    std::vector<float> values(count);
    std::uint32_t state = 1;
    for (float& value : values) {
        state = (state * 1664525) + 1013904223;
        value = static_cast<float>(static_cast<std::int32_t>(state)) * 0x1p-31F;
    }
    return values;
}

template <class T>
T* allocate(std::size_t count) {
    void* memory = nullptr;
    must(cudaMalloc(&memory, count * sizeof(T)));
    return static_cast<T*>(memory);
}

}  // namespace bare
