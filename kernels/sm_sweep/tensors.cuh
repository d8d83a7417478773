#pragma once

#include <mma.h>

#include "kernels/sm_sweep/units.hpp"

namespace gpudiag::sm_sweep {

inline constexpr unsigned block_warps = block_threads / 32;

/// CUDA 12.4 brought fp8 to the mma instruction.
#define GPUDIAG_COMPILES_FP8 (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1204)

#if __CUDA_ARCH__ >= 700
/// Each warp takes whole products, in the pieces of Piece × Piece × Step that the type has.
/// Adding zero at the end makes -0 into +0.
template <Dtype Type, class Element, class Stored, class Sum, int Piece, int Step>
__device__ void multiply_in_fragments(const UnitTest& test) {
    namespace wmma = nvcuda::wmma;
    constexpr unsigned side = Tensors::side;
    constexpr unsigned products = Tensors{Type}.products();
    static_assert(Tensors{Type}.depth() == side);
    const Stored* const a = reinterpret_cast<const Stored*>(test.operands);
    const Stored* const b = reinterpret_cast<const Stored*>(test.operands + plane_words);
    Sum* const c = reinterpret_cast<Sum*>(test.answers);

    wmma::fragment<wmma::matrix_a, Piece, Piece, Step, Element, wmma::row_major> rows;
    wmma::fragment<wmma::matrix_b, Piece, Piece, Step, Element, wmma::col_major> columns;
    wmma::fragment<wmma::accumulator, Piece, Piece, Step, Sum> sums;
    for (unsigned product = threadIdx.x / 32; product < products; product += block_warps) {
        const unsigned first = product * side * side;
        for (unsigned top = 0; top < side; top += Piece) {
            for (unsigned left = 0; left < side; left += Piece) {
                wmma::fill_fragment(sums, Sum{0});
                for (unsigned k = 0; k < side; k += Step) {
                    wmma::load_matrix_sync(rows, a + first + top * side + k, side);
                    wmma::load_matrix_sync(columns, b + first + left * side + k, side);
                    wmma::mma_sync(sums, rows, columns, sums);
                }
                for (Sum& sum : sums.x) {
                    sum += Sum{0};
                }
                wmma::store_matrix_sync(c + first + top * side + left, sums, side,
                                        wmma::mem_row_major);
            }
        }
    }
}
#endif

#if __CUDA_ARCH__ >= 890 && GPUDIAG_COMPILES_FP8
/// The fragment API has no fp8. Of a 16 × 8 piece, lane 4g + t holds words t and t + 4 of rows g
/// and g + 8 and of column g, and gets columns 2t and 2t + 1 of those rows.
inline __device__ void multiply_fp8(const UnitTest& test) {
    constexpr Tensors shape{Dtype::fp8};
    constexpr unsigned side = Tensors::side;
    constexpr unsigned line = shape.depth() / sizeof(Word);
    const unsigned g = threadIdx.x % 32 / 4;
    const unsigned t = threadIdx.x % 4;
    for (unsigned product = threadIdx.x / 32; product < shape.products(); product += block_warps) {
        const Word* const a = test.operands + (product * side + g) * line + t;
        for (unsigned left = 0; left < side; left += 8) {
            const Word* const b = a + plane_words + left * line;
            float sums[4] = {};
            asm volatile(
                "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 {%0, %1, %2, %3}, {%4, %5, "
                "%6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                : "r"(a[0]), "r"(a[8 * line]), "r"(a[4]), "r"(a[8 * line + 4]), "r"(b[0]),
                  "r"(b[4]));
            Word* const c = test.answers + (product * side + g) * side + left + 2 * t;
            for (unsigned i = 0; i < 4; ++i) {
                c[i / 2 * 8 * side + i % 2] = __float_as_uint(sums[i] + 0.0F);
            }
        }
    }
}
#endif

/// Does nothing in code for an architecture that lacks the unit.
template <Unit U>
__device__ void answer_tensors([[maybe_unused]] const UnitTest& test) {
#if __CUDA_ARCH__ >= 700
    if constexpr (U == Unit::tensor_fp16) {
        multiply_in_fragments<Dtype::fp16, __half, __half, float, 16, 16>(test);
    }
#endif
#if __CUDA_ARCH__ >= 720
    if constexpr (U == Unit::tensor_int8) {
        multiply_in_fragments<Dtype::int8, signed char, signed char, int, 16, 16>(test);
    }
#endif
#if __CUDA_ARCH__ >= 800
    if constexpr (U == Unit::tensor_bf16) {
        multiply_in_fragments<Dtype::bf16, __nv_bfloat16, __nv_bfloat16, float, 16, 16>(test);
    } else if constexpr (U == Unit::tensor_tf32) {
        multiply_in_fragments<Dtype::tf32, nvcuda::wmma::precision::tf32, float, float, 16, 8>(
            test);
    } else if constexpr (U == Unit::tensor_fp64) {
        multiply_in_fragments<Dtype::fp64, double, double, double, 8, 4>(test);
    }
#endif
#if __CUDA_ARCH__ >= 890 && GPUDIAG_COMPILES_FP8
    if constexpr (U == Unit::tensor_fp8) {
        multiply_fp8(test);
    }
#endif
}

}  // namespace gpudiag::sm_sweep
