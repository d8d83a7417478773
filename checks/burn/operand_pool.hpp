#pragma once

#include <array>
#include <vector>

#include "kernels/burn/operand_layout.hpp"
#include "lib/base/thread_pool.hpp"
#include "lib/platform/host_array.hpp"

namespace gpudiag::burn {

/// A few rows for A and columns for B, and the CPU's product of each with each.
struct OperandPool {
    ProductSize size;
    HostArray<std::byte> lines;      ///< A's and then B's, as the device stores them.
    std::vector<double> answers;     ///< Row by column.
    std::vector<double> magnitudes;  ///< Σ|a||b| for each answer.

    [[nodiscard]] double value(Operand operand, std::size_t line, std::size_t k) const;

    /// The value that belongs at `index` of C, before it is rounded to C's type.
    [[nodiscard]] double answer_at(const OperandLayout& layout, std::size_t index) const {
        const PoolEntry source = layout.answer(index / size.side, index % size.side);
        return source.negated ? -answers[source.index] : answers[source.index];
    }
};

/// One for each `OperandKind`.
using OperandPools = std::array<OperandPool, kind_count>;

OperandPools make_operand_pools(ThreadPool& pool, const ProductSize& size, std::uint64_t seed);

}  // namespace gpudiag::burn
