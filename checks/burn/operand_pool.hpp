#pragma once

#include <array>
#include <string>
#include <vector>

#include "kernels/burn/operand_layout.hpp"
#include "lib/base/thread_pool.hpp"
#include "lib/platform/host_array.hpp"
#include "lib/verify/matmul/data.hpp"
#include "lib/verify/matmul/dot_model.hpp"

namespace gpudiag::burn {

/// A few rows for A and columns for B, and the CPU's product of each with each, row by column.
struct OperandPool {
    ProductSize size;
    std::string name;            ///< Of its kind of data.
    HostArray<std::byte> lines;  ///< A's and then B's, as the device stores them.
    std::vector<double> exact;
    std::vector<double> allowed;   ///< How far from `exact` a sum in any order may lie.
    std::vector<double> modelled;  ///< What the terms give when taken in order.

    [[nodiscard]] double value(Operand operand, std::size_t line, std::size_t k) const;

    /// Which of the products belongs at `index` of C.
    [[nodiscard]] PoolEntry source_of(const OperandLayout& layout, std::size_t index) const {
        return layout.answer(index / size.side, index % size.side);
    }
};

/// One for each `OperandKind`.
using OperandPools = std::array<OperandPool, kind_count>;

/// What the pools of one phase are made from.
struct PoolSpec {
    ProductSize size;
    matmul::DotModel model;
    matmul::Data straining = matmul::Data::wide;
    std::uint64_t seed = 1;
};

OperandPools make_operand_pools(ThreadPool& pool, const PoolSpec& spec);

}  // namespace gpudiag::burn
