#include "lib/verify/matmul/replay.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "lib/platform/vectorised.hpp"

namespace gpudiag::matmul {
namespace {

/// Part of a row of C. Six of them are held in registers: twelve of AVX2's, or of AVX-512's.
template <class T, std::size_t Bytes>
using Lanes = std::array<T, Bytes / sizeof(T)>;

template <Steps How, class T, class Part>
void add_terms(std::array<Part, replay_rows>& sums, const std::array<const T*, replay_rows>& a,
               const Part* b, std::size_t depth) {
    constexpr std::size_t lanes = Part().size();
    auto held = sums;
    for (std::size_t k = 0; k < depth; ++k) {
#pragma GCC unroll 6
        for (std::size_t i = 0; i < replay_rows; ++i) {
            const T factor = a[i][k];
#pragma omp simd
            for (std::size_t j = 0; j < lanes; ++j) {
                held[i][j] = How == Steps::fused ? std::fma(factor, b[k][j], held[i][j])
                                                 : held[i][j] + (factor * b[k][j]);
            }
        }
    }
    sums = held;
}

template <Steps How, class T, class Part>
void replay_as(const Dense<T>& product) {
    constexpr std::size_t lanes = Part().size();
    alignas(64) std::array<Part, replay_depth> strip;
    for (std::size_t left = 0; left < product.cols; left += lanes) {
        const std::size_t width = std::min(lanes, product.cols - left);
        for (std::size_t k = 0; k < product.depth; ++k) {
            strip[k] = {};
            std::copy_n(product.b + (k * product.cols) + left, width, strip[k].begin());
        }
        for (std::size_t top = 0; top < product.rows; top += replay_rows) {
            const std::size_t height = std::min(replay_rows, product.rows - top);
            const auto c_row = [&](std::size_t i) {
                return product.c + ((top + i) * product.cols) + left;
            };
            alignas(64) std::array<Part, replay_rows> sums{};
            std::array<const T*, replay_rows> a{};
            a.fill(product.a);  // Rows past the end repeat the first, and are not stored.
            for (std::size_t i = 0; i < height; ++i) {
                a[i] = product.a + ((top + i) * product.depth);
                std::copy_n(c_row(i), width, sums[i].begin());
            }
            add_terms<How, T>(sums, a, strip.data(), product.depth);
            for (std::size_t i = 0; i < height; ++i) {
                std::copy_n(sums[i].begin(), width, c_row(i));
            }
        }
    }
}

template <class T, std::size_t Bytes>
void replay_any(const Dense<T>& product, Steps steps) {
    if (steps == Steps::fused) {
        replay_as<Steps::fused, T, Lanes<T, Bytes>>(product);
    } else {
        replay_as<Steps::separate, T, Lanes<T, Bytes>>(product);
    }
}

template <class T>
void replay_vectorised(const Dense<T>& product, Steps steps) {
    if (has_wide_vectors()) {
        vectorised<replay_any<T, 128>>(product, steps);
    } else {
        vectorised<replay_any<T, 64>>(product, steps);
    }
}

}  // namespace

void replay(const Dense<float>& product, Steps steps) { replay_vectorised(product, steps); }
void replay(const Dense<double>& product, Steps steps) { replay_vectorised(product, steps); }

}  // namespace gpudiag::matmul
