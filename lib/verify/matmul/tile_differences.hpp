#pragma once

#include <atomic>
#include <vector>

#include "lib/verify/comparison.hpp"
#include "lib/verify/matmul/panels.hpp"

namespace gpudiag::matmul {

/// How many values differ between two products, in each tile. Another order of summation changes
/// whole tiles, and a fault that depends on the data changes a few values.
class TileDifferences {
public:
    explicit TileDifferences(const Shape& shape);

    /// Counts values from index `first` on, from any thread. The sign of a zero is free.
    template <class T>
    void add(std::size_t first, std::span<const T> values, std::span<const T> others) {
        if (std::memcmp(values.data(), others.data(), values.size_bytes()) == 0) {
            return;
        }
        for (std::size_t i = 0; i < values.size();) {
            const std::size_t tile = tiling_.tile_of(first + i);
            const std::size_t end = std::min(values.size(), i + left_in_row_of_tile(first + i));
            std::uint32_t count = 0;
            for (; i < end; ++i) {
                count += values[i] == others[i] || same_value(values[i], others[i]) ? 0 : 1;
            }
            counts_[tile] += count;
        }
    }

    template <class T>
    void add(ThreadPool& pool, std::span<const T> values, std::span<const T> others) {
        pool.for_ranges(values.size(), light_work_step, [&](Range part) {
            add(part.begin, values.subspan(part.begin, part.size()),
                others.subspan(part.begin, part.size()));
        });
    }

    [[nodiscard]] std::size_t total() const;

    /// The largest share of any tile's values that differs.
    [[nodiscard]] double largest_share() const;

    /// The first tiles in which some values differ, but only a few.
    [[nodiscard]] std::vector<Panel> tiles_with_few() const;

    /// Those of `tiles` in which at most a few differ. If that is not half of them, chance may have
    /// spared these, and there are none.
    [[nodiscard]] std::vector<Panel> matching(std::vector<Panel> tiles) const;

private:
    /// 0 where the tile is too small to tell.
    [[nodiscard]] std::size_t few_in(const Panel& tile) const;
    [[nodiscard]] std::size_t left_in_row_of_tile(std::size_t index) const;
    [[nodiscard]] Panel panel_of(std::size_t tile) const;

    Tiling tiling_;
    std::size_t depth_;
    std::vector<std::atomic<std::uint32_t>> counts_;
};

}  // namespace gpudiag::matmul
