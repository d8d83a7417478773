#include "kernels/matmul/on_cpu.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "lib/platform/vectorised.hpp"

namespace gpudiag::matmul {
namespace {

/// So many rows of B stay in the L1 cache.
constexpr std::size_t block_depth = 48;

template <class T>
using Line = std::array<T, tile_side>;

template <class T>
void add_products(std::span<T> sums, std::span<const T> a, const Line<T>* b) {
    for (std::size_t k = 0; k < a.size(); ++k) {
        const T factor = a[k];
        const T* const row = b[k].data();
#pragma omp simd
        for (std::size_t j = 0; j < sums.size(); ++j) {
            if constexpr (std::is_integral_v<T>) {
                sums[j] += factor * row[j];
            } else {
                sums[j] = std::fma(factor, row[j], sums[j]);
            }
        }
    }
}

template <class In, class Out>
void multiply_tile(const Piece<In, Out>& piece, const Tile& tile, Dtype type, SumOrder order) {
    const auto number = [&](In stored) {
        if constexpr (std::is_floating_point_v<In>) {
            return stored;
        } else {
            return static_cast<Out>(decode(type, stored));
        }
    };
    const std::size_t rows = std::min(tile_side, piece.extent.rows - tile.top);
    const std::size_t cols = std::min(tile_side, piece.extent.cols - tile.left);
    std::array<Line<Out>, block_depth> b;
    std::array<Out, block_depth> a;

    for (std::size_t k0 = 0; k0 < piece.extent.depth; k0 += block_depth) {
        const std::size_t depth = std::min(block_depth, piece.extent.depth - k0);
        for (std::size_t k = 0; k < depth; ++k) {
            for (std::size_t j = 0; j < cols; ++j) {
                b[k][j] = number(*piece.b.at(tile.batch, k0 + k, tile.left + j));
            }
        }
        for (std::size_t i = tile.top; i < tile.top + rows; ++i) {
            for (std::size_t k = 0; k < depth; ++k) {
                a[k] = number(*piece.a.at(tile.batch, i, k0 + k));
            }
            const std::span c(piece.c.at(tile.batch, i, tile.left), cols);
            if (k0 == 0 && !piece.extent.resume) {
                std::ranges::fill(c, Out{0});
            }
            alignas(64) Line<Out> sums{};
            if (order == SumOrder::in_line) {
                std::ranges::copy(c, sums.begin());
            }
            vectorised<add_products<Out>>(std::span(sums).first(cols), std::span(a).first(depth),
                                          b.data());
            for (std::size_t j = 0; j < cols; ++j) {
                c[j] = order == SumOrder::in_line ? sums[j] : c[j] + sums[j];
            }
        }
    }
}

}  // namespace

template <class In, class Out>
void multiply_on_cpu(ThreadPool& pool, const Piece<In, Out>& piece, Dtype type, SumOrder order) {
    pool.for_each(piece.extent.tiling().tiles(), [&](std::size_t index) {
        const Tile tile = tile_at(piece.extent, index);
        multiply_tile(piece, tile, type, order);
        if (piece.sms.data != nullptr) {
            note_maker(piece, tile, cpu_backend_sm_of(index));
        }
    });
}

template void multiply_on_cpu(ThreadPool&, const Piece<float, float>&, Dtype, SumOrder);
template void multiply_on_cpu(ThreadPool&, const Piece<double, double>&, Dtype, SumOrder);
template void multiply_on_cpu(ThreadPool&, const Piece<std::uint16_t, float>&, Dtype, SumOrder);
template void multiply_on_cpu(ThreadPool&, const Piece<std::uint8_t, float>&, Dtype, SumOrder);
template void multiply_on_cpu(ThreadPool&, const Piece<std::uint8_t, std::int32_t>&, Dtype,
                              SumOrder);

}  // namespace gpudiag::matmul
