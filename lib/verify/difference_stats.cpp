#include "lib/verify/difference_stats.hpp"

#include <fmt/format.h>

#include <mutex>

#include "lib/base/text.hpp"
#include "lib/verify/comparison.hpp"

namespace gpudiag::compare {
namespace {

/// Values are widened to doubles this many at a time, which stays in the first cache.
constexpr std::size_t block = 1024;
using Block = std::array<double, block>;

enum Cell : std::uint8_t { equal, close, wrong };

/// Bin 0 is for equal values, bin b for errors under 4^b ULPs, and the last for all beyond.
constexpr std::size_t bins = 13;
using Counts = std::array<std::size_t, bins>;

std::size_t bin_of(double ulps) {
    if (!(ulps < 0x1p22)) {
        return bins - 1;
    }
    return ulps == 0 ? 0
                     : std::max<std::size_t>(
                           1, (std::bit_width(static_cast<std::uint32_t>(ulps)) + 1) / 2);
}

Histogram histogram_of(const Counts& counts) {
    Histogram histogram;
    for (std::size_t bin = 0; bin < bins; ++bin) {
        const std::size_t limit = std::size_t{1} << (2 * bin);
        if (counts.at(bin) > 0) {
            const std::string range = bin + 1 == bins ? "more" : "under " + with_commas(limit);
            histogram.labels.push_back(bin == 0 ? "0" : range);
            histogram.counts.push_back(counts.at(bin));
        }
    }
    return histogram;
}

/// The cells of the map. An array that is too narrow to draw is one long row.
Tiling cells_for(const Array& array) {
    constexpr std::size_t most_down = 8;
    constexpr std::size_t most_across = 48;
    const std::size_t width = array.shape.back() * (array.is_complex ? 2 : 1);
    const std::size_t cols = array.shape.back() >= most_down ? width : array.values();
    const std::size_t rows = array.values() / cols;
    return {.rows = rows,
            .cols = cols,
            .tile_rows = ceil_div(rows, most_down),
            .tile_cols = ceil_div(cols, most_across)};
}

/// Compares one chunk.
class ChunkComparer {
public:
    ChunkComparer(const Array& expected, const Array& actual, Dtype type,
                  const Tolerance& tolerance)
        : expected_(&expected),
          actual_(&actual),
          format_(format_of(type)),
          tolerance_(tolerance),
          tiling_(cells_for(actual)),
          cells_(tiling_.tiles()) {}

    void compare(Range range, Evidence& evidence) {
        for (std::size_t first = range.begin; first < range.end;) {
            const std::size_t col = first % tiling_.cols;
            const std::size_t in_cell =
                std::min(tiling_.cols, round_up(col + 1, tiling_.tile_cols)) - col;
            const std::size_t count = std::min({block, in_cell, range.end - first});
            int& cell = cells_[tiling_.tile_of(first)];
            cell = std::max<int>(cell, compare_run(first, count, evidence));
            first += count;
        }
    }

    void add_to(Counts& counts, std::vector<int>& cells, double& max_ulps) const {
        std::ranges::transform(counts, counts_, counts.begin(), std::plus());
        std::ranges::transform(cells, cells_, cells.begin(),
                               [](int a, int b) { return std::max(a, b); });
        max_ulps = std::max(max_ulps, max_ulps_);
    }

private:
    [[nodiscard]] bool same_bytes(std::size_t first, std::size_t count) const {
        const std::size_t width = format_of(actual_->type).bytes;
        return expected_->type == actual_->type &&
               expected_->bytes.view.substr(first * width, count * width) ==
                   actual_->bytes.view.substr(first * width, count * width);
    }

    Cell compare_run(std::size_t first, std::size_t count, Evidence& evidence) {
        if (same_bytes(first, count)) {
            evidence.compared += count;
            counts_[0] += count;
            return equal;
        }
        expected_->read(first, std::span(wanted_).first(count));
        actual_->read(first, std::span(got_).first(count));
        if (expected_->type == Dtype::int64 && actual_->type == Dtype::int64) {
            keep_integers_apart(first, count);
        }
        // Two tables of whole numbers were not rounded in print.
        const bool printed = !format_.is_integer() && (expected_->is_text || actual_->is_text);
        const std::size_t equal_before = counts_[0];
        const std::size_t wrong_before = evidence.mismatches;
        const auto expect = [&](std::size_t i) {
            const double spacing = format_.spacing_at(wanted_[i]);
            count_error(wanted_[i], got_[i], spacing);
            const double uncertainty =
                printed ? expected_->print_error(wanted_[i]) + actual_->print_error(got_[i]) : 0;
            return Expectation{.value = wanted_[i],
                               .allowed = tolerance_.at(wanted_[i], spacing) + uncertainty};
        };
        const auto reject = [&](std::size_t i, Expectation expectation) {
            evidence.add({.index = first + i,
                          .expected = expectation,
                          .actual_bits = actual_->bits_at(first + i)});
        };
        compare_values(
            {0, count}, [&](std::size_t i) { return got_[i]; }, expect, reject, evidence);
        if (evidence.mismatches > wrong_before) {
            return wrong;
        }
        return counts_[0] - equal_before == count ? equal : close;
    }

    /// Past 2^53, two different integers can be the same double.
    void keep_integers_apart(std::size_t first, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) {
            if (got_[i] == wanted_[i] &&
                actual_->bits_at(first + i) != expected_->bits_at(first + i)) {
                got_[i] = std::nextafter(got_[i], 0);
            }
        }
    }

    void count_error(double wanted, double got, double spacing) {
        const double ulps = std::fabs(got - wanted) / spacing;
        if (std::isfinite(ulps)) {
            max_ulps_ = std::max(max_ulps_, ulps);
            ++counts_[bin_of(ulps)];
        } else {
            ++counts_[same_value(got, wanted) ? 0 : bins - 1];
        }
    }

    const Array* expected_;
    const Array* actual_;
    NumberFormat format_;
    Tolerance tolerance_;
    Tiling tiling_;
    std::vector<int> cells_;
    Counts counts_{};
    double max_ulps_ = 0;
    Block wanted_{};
    Block got_{};
};

/// The root of the sum of the squares of (finite value × scale).
double scaled_norm(const Array& array, Range range, double scale) {
    Block values{};
    double sum = 0;
    for (std::size_t first = range.begin; first < range.end; first += block) {
        const std::size_t count = std::min(block, range.end - first);
        array.read(first, std::span(values).first(count));
#pragma omp simd reduction(+ : sum)
        for (std::size_t i = 0; i < count; ++i) {
            const double value =
                std::fabs(values[i]) <= std::numeric_limits<double>::max() ? values[i] : 0;
            sum += (value * scale) * (value * scale);
        }
    }
    return std::sqrt(sum);
}

}  // namespace

double rms_of(ThreadPool& pool, const Array& array) {
    constexpr std::size_t step = 16 * light_work_step;
    std::vector<double> shares(ceil_div(array.values(), step));
    const double root_of_size = std::sqrt(static_cast<double>(array.values()));
    pool.for_ranges(array.values(), step, [&](Range range) {
        double norm = scaled_norm(array, range, 1);
        double scale = 1;
        // The squares of doubles can overflow, or vanish.
        if (array.type == Dtype::fp64 && (norm > 0x1p500 || norm < 0x1p-500)) {
            scale = norm > 1 ? 0x1p-600 : 0x1p600;
            norm = scaled_norm(array, range, scale);
        }
        shares[range.begin / step] = norm / root_of_size / scale;
    });
    double rms = 0;
    for (const double share : shares) {
        rms = std::hypot(rms, share);
    }
    return rms;
}

double DifferenceStats::spread() const {
    double wrong_cells = 0;
    for (const std::vector<int>& row : map.rows) {
        wrong_cells += static_cast<double>(std::ranges::count(row, wrong));
    }
    return wrong_cells / static_cast<double>(map.rows.size() * map.rows.front().size());
}

DifferenceStats difference_stats(ThreadPool& pool, const Array& expected, const Array& actual,
                                 Dtype type, const Tolerance& tolerance) {
    const Tiling tiling = cells_for(actual);
    Counts counts{};
    std::vector<int> cells(tiling.tiles());
    double max_ulps = 0;
    std::mutex mutex;
    DifferenceStats found{.evidence = gather(pool, actual.type, actual.values(), light_work_step,
                                             [&](Range range, Evidence& evidence) {
                                                 ChunkComparer comparer(expected, actual, type,
                                                                        tolerance);
                                                 comparer.compare(range, evidence);
                                                 const std::scoped_lock lock(mutex);
                                                 comparer.add_to(counts, cells, max_ulps);
                                             })};
    found.ulps = histogram_of(counts);
    found.max_ulp = static_cast<std::uint64_t>(std::ceil(std::min(max_ulps, 0x1p63)));
    found.map.legend = {"equal", "within tolerance", "wrong"};
    for (std::size_t row = 0; row < tiling.down(); ++row) {
        const auto own = std::span(cells).subspan(row * tiling.across(), tiling.across());
        found.map.rows.emplace_back(own.begin(), own.end());
    }
    return found;
}

}  // namespace gpudiag::compare
