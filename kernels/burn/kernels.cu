#include "kernels/base/poison.hpp"
#include "kernels/burn/kernels.hpp"
#include "kernels/runtime/launch.cuh"

namespace gpudiag::burn {

namespace {

constexpr unsigned threads = 256;

/// What one load brings.
template <class Out>
struct alignas(16) Packet {
    static constexpr unsigned size = 16 / sizeof(Out);
    Out values[size];
};

__global__ void __launch_bounds__(threads) deal_lines(const Dealing dealing) {
    dealing.write(blockIdx.x, threadIdx.x, threads);
}

/// One block for each row of C. Only the sign of a zero is free, and poison equals nothing.
template <class Out>
__global__ void __launch_bounds__(threads) compare_rows(const Audit<Out> audit) {
    using Values = Packet<Out>;
    const std::size_t row = blockIdx.x;
    unsigned wrong = 0;
#pragma unroll 4
    for (std::size_t col = threadIdx.x * Values::size; col < audit.side;
         col += threads * Values::size) {
        const std::size_t index = row * audit.side + col;
        const Values actual = *reinterpret_cast<const Values*>(audit.c + index);
        Values expected;
        if (audit.deal.kind == Kind::reals) {
            expected = *reinterpret_cast<const Values*>(audit.answers + index);
        } else {
#pragma unroll
            for (unsigned i = 0; i < Values::size; ++i) {
                expected.values[i] = audit.exact_at(row, col + i);
            }
        }
#pragma unroll
        for (unsigned i = 0; i < Values::size; ++i) {
            wrong += actual.values[i] == expected.values[i] ? 0 : 1;
        }
    }
    Tally& tally = *audit.tally;
    if (wrong > 0) {
        atomicAdd(&tally.wrong_values, static_cast<unsigned long long>(wrong));
    }
    const bool row_is_wrong = __syncthreads_or(wrong > 0);
    if (threadIdx.x == 0) {
        atomicAdd(&tally.compared, static_cast<unsigned long long>(audit.side));
        if (row_is_wrong && atomicExch(&tally.last_wrong, audit.number) != audit.number) {
            atomicAdd(&tally.wrong_products, 1U);
            atomicCAS(&tally.first_wrong, 0U, audit.number);
        }
    }
}

template <class Out>
__global__ void __launch_bounds__(threads) retire_rows(const Audit<Out> audit) {
    const bool keeps = audit.tally->first_wrong == audit.number;
    uint4* const c = reinterpret_cast<uint4*>(audit.c + blockIdx.x * audit.side);
    uint4* const kept = reinterpret_cast<uint4*>(audit.kept + blockIdx.x * audit.side);
    for (std::size_t i = threadIdx.x; i < audit.side / Packet<Out>::size; i += threads) {
        if (keeps) {
            kept[i] = c[i];
        }
        c[i] = make_uint4(poison_word, poison_word, poison_word, poison_word);
    }
}

}  // namespace

void launch_dealing(Stream stream, const Dealing& dealing) {
    launch({"the dealing of operands", stream, {2 * dealing.side, threads}}, deal_lines, dealing);
}

template <class Out>
void launch_audit(Stream stream, const Audit<Out>& audit) {
    launch({"the comparison", stream, {audit.side, threads}}, compare_rows<Out>, audit);
    launch({"the poisoning of C", stream, {audit.side, threads}}, retire_rows<Out>, audit);
}

template void launch_audit(Stream, const Audit<float>&);
template void launch_audit(Stream, const Audit<double>&);
template void launch_audit(Stream, const Audit<std::int32_t>&);

}  // namespace gpudiag::burn
