#pragma once

#include "kernels/sm_sweep/arithmetic.cuh"
#include "kernels/sm_sweep/units.hpp"

namespace gpudiag::sm_sweep {

/// Fills all of the shared memory backwards, so that other threads read it than wrote it.
inline __device__ void answer_from_shared_memory(const UnitTest& test) {
    extern __shared__ Word stored[];
    for (unsigned i = threadIdx.x; i < test.shared_words; i += block_threads) {
        const unsigned slot = test.shared_words - 1 - i;
        stored[slot] = test.operands[slot];
    }
    __syncthreads();
    for (unsigned i = threadIdx.x; i < plane_words; i += block_threads) {
        Word folded = i;
        for (unsigned slot = i; slot < test.shared_words; slot += plane_words) {
            folded ^= stored[slot];
        }
        test.answers[i] = folded;
    }
}

/// Holds three planes at once, which is three quarters of an SM's registers. No value can be used
/// before the key is read, and volatile reads keep their order.
inline __device__ void answer_from_registers(const UnitTest& test) {
    constexpr unsigned rows = plane_words / block_threads;
    const volatile Word* const in = test.operands;
    Word held[3 * rows];
#pragma unroll
    for (unsigned row = 0; row < 3 * rows; ++row) {
        held[row] = in[row * block_threads + threadIdx.x];
    }
    __syncthreads();
    const Word key = in[3 * plane_words];
#pragma unroll
    for (unsigned row = 0; row < rows; ++row) {
        test.answers[row * block_threads + threadIdx.x] =
            (held[row] ^ key) + (held[rows + row] ^ key) + (held[2 * rows + row] ^ key);
    }
}

inline __device__ void answer_by_shuffles(const UnitTest& test) {
    for_each_value<Word>(test, [](unsigned i, Word a, Word b, Word) {
        constexpr unsigned all = ~0U;
        switch (step_at(i, ShuffleStep::ballot)) {
            case ShuffleStep::any_lane: return __shfl_sync(all, a, b % 32);
            case ShuffleStep::butterfly: return __shfl_xor_sync(all, a, reach_at(i));
            case ShuffleStep::up: return __shfl_up_sync(all, a, reach_at(i));
            case ShuffleStep::down: return __shfl_down_sync(all, a, reach_at(i));
            default: return __ballot_sync(all, a % 2);
        }
    });
}

inline constexpr unsigned atomic_cells = plane_words / 2;

/// Two warps, with no barrier between them, each bring one operand to every cell.
__forceinline__ __device__ void contend_for(Word* cells, const Word* operands) {
    for (unsigned i = threadIdx.x; i < atomic_cells; i += block_threads) {
        cells[i] = operands[i];
    }
    __syncthreads();
    for (unsigned row = 0; row < atomic_cells; row += block_threads) {
        for (unsigned plane = 1; plane <= 2; ++plane) {
            const unsigned i = row + (threadIdx.x + 32 * plane) % block_threads;
            const Word operand = operands[plane * plane_words + i];
            switch (step_at(i, AtomicStep::min)) {
                case AtomicStep::add: atomicAdd(cells + i, operand); break;
                case AtomicStep::exclusive_or: atomicXor(cells + i, operand); break;
                case AtomicStep::max: atomicMax(cells + i, operand); break;
                default: atomicMin(cells + i, operand);
            }
        }
    }
    __syncthreads();
}

/// The first half in shared memory, and the second in global memory.
inline __device__ void answer_by_atomics(const UnitTest& test) {
    __shared__ Word cells[atomic_cells];
    contend_for(cells, test.operands);
    for (unsigned i = threadIdx.x; i < atomic_cells; i += block_threads) {
        test.answers[i] = cells[i];
    }
    contend_for(test.answers + atomic_cells, test.operands + atomic_cells);
}

}  // namespace gpudiag::sm_sweep
