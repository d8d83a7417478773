#pragma once

#include <array>
#include <vector>

#include "kernels/base/host_array.hpp"
#include "kernels/base/thread_pool.hpp"
#include "kernels/burn/deal.hpp"

namespace gpudiag::burn {

/// A few rows for A and columns for B, and the CPU's product of each with each.
struct Stock {
    Size size;
    HostArray<std::byte> lines;      ///< A's and then B's, as the device stores them.
    std::vector<double> answers;     ///< Row by column.
    std::vector<double> magnitudes;  ///< Σ|a||b| for each answer.

    [[nodiscard]] double value(Operand operand, std::size_t line, std::size_t k) const;

    /// The value that belongs at `index` of C, before it is rounded to C's type.
    [[nodiscard]] double answer_at(const Deal& deal, std::size_t index) const {
        const Source source = deal.answer(index / size.side, index % size.side);
        return source.negated ? -answers[source.index] : answers[source.index];
    }
};

/// One for each `Kind`.
using Stocks = std::array<Stock, kind_count>;

Stocks make_stocks(ThreadPool& pool, const Size& size, std::uint64_t seed);

}  // namespace gpudiag::burn
