#pragma once

#include <cstddef>
#include <cstdint>

namespace gpudiag::matmul {

enum class Steps : std::uint8_t {
    fused,     ///< c = fma(a, b, c), as our kernel does.
    separate,  ///< c = c + a * b with two roundings, as a plain CPU loop does.
};

/// Dense row-major A (rows × depth), B (depth × cols) and C.
template <class T>
struct Dense {
    const T* a;
    const T* b;
    T* c;
    std::size_t rows;
    std::size_t cols;
    std::size_t depth;
};

/// The most of k that one call takes.
inline constexpr std::size_t replay_depth = 256;

/// The block of C that is held in registers. Smaller matrices cost as much as this.
inline constexpr std::size_t replay_rows = 6;
inline constexpr std::size_t replay_cols = 16;

/// Adds the terms to each element of C one at a time, for rising k.
void replay(const Dense<float>& product, Steps steps);
void replay(const Dense<double>& product, Steps steps);

}  // namespace gpudiag::matmul
