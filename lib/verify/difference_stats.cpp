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

/// The values at one place.
struct Place {
    double right = 0;
    double got = 0;
    double trusted = 0;
    double scale = 0;
};

inline Expectation expectation_of(const Criterion& criterion, const NumberFormat& format,
                                  const Place& place) {
    const auto& [reference, actual, trusted] = criterion.arrays;
    Expectation expected{
        place.right,
        criterion.tolerance.at(place.right, format.spacing_at(place.right), place.scale)};
    // Whole numbers that must be equal were not rounded in print.
    if ((reference->is_text || actual->is_text) && !format.is_integer() &&
        std::fabs(place.right) > criterion.tolerance.exact_up_to) {
        expected.allowed += reference->print_error(place.right) + actual->print_error(place.got);
    }
    if (trusted != nullptr && std::isfinite(place.trusted)) {
        expected.allowed = std::max(expected.allowed, 2 * std::fabs(place.trusted - place.right));
    } else if (trusted != nullptr && std::isinf(place.got) &&
               std::fabs(place.right) >= format.largest) {
        expected.value = place.trusted;  // The type cannot hold the answer.
    }
    return expected;
}

/// Compares one chunk.
class ChunkComparer {
public:
    explicit ChunkComparer(const Criterion& criterion)
        : criterion_(criterion),
          expected_(criterion.arrays.reference),
          actual_(criterion.arrays.actual),
          format_(format_of(criterion.type)),
          tiling_(cells_for(*actual_)),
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

    void add_to(Counts& counts, std::vector<int>& cells, double& max_ulps,
                std::size_t& both_nan) const {
        both_nan += both_nan_;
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
        actual_->read(first, std::span(got_).first(count));
        if (same_bytes(first, count)) {
            both_nan_ += std::ranges::count_if(std::span(got_).first(count),
                                               [](double value) { return std::isnan(value); });
            evidence.compared += count;
            counts_[0] += count;
            return equal;
        }
        expected_->read(first, std::span(wanted_).first(count));
        if (criterion_.arrays.trusted != nullptr) {
            criterion_.arrays.trusted->read(first, std::span(trusted_).first(count));
        }
        if (criterion_.scale != nullptr) {
            criterion_.scale->read(first, std::span(scales_).first(count));
        }
        if (format_.is_integer()) {
            return compare_integers(first, count, evidence);
        }
        const std::size_t equal_before = counts_[0];
        const std::size_t wrong_before = evidence.mismatches;
        const auto expect = [&](std::size_t i) {
            count_error(wanted_[i], got_[i], format_.spacing_at(wanted_[i]));
            return expectation_of(criterion_, format_,
                                  {wanted_[i], got_[i], trusted_[i], scales_[i]});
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
    Cell compare_integers(std::size_t first, std::size_t count, Evidence& evidence) {
        Cell worst = equal;
        evidence.compared += count;
        for (std::size_t i = 0; i < count; ++i) {
            const std::uint64_t bits = actual_->bits_at(first + i);
            const auto error = static_cast<double>(
                std::fabs(decode_exactly(actual_->type, bits) -
                          decode_exactly(expected_->type, expected_->bits_at(first + i))));
            const Expectation expected =
                expectation_of(criterion_, format_, {wanted_[i], got_[i], trusted_[i], 0});
            count_error(0, error, 1);
            evidence.max_error = std::max(evidence.max_error, error);
            if (expected.allowed > 0) {
                evidence.max_share_of_allowed =
                    std::max(evidence.max_share_of_allowed, error / expected.allowed);
            }
            if (error > expected.allowed) {
                evidence.add({.index = first + i, .expected = expected, .actual_bits = bits});
                worst = wrong;
            } else if (error > 0) {
                worst = std::max(worst, close);
            }
        }
        return worst;
    }

    void count_error(double wanted, double got, double spacing) {
        const double ulps = std::fabs(got - wanted) / spacing;
        if (std::isfinite(ulps)) {
            max_ulps_ = std::max(max_ulps_, ulps);
            ++counts_[bin_of(ulps)];
        } else {
            ++counts_[same_value(got, wanted) ? 0 : bins - 1];
            both_nan_ += std::isnan(got) && std::isnan(wanted) ? 1 : 0;
        }
    }

    Criterion criterion_;
    const Array* expected_;
    const Array* actual_;
    NumberFormat format_;
    Tiling tiling_;
    std::vector<int> cells_;
    Counts counts_{};
    double max_ulps_ = 0;
    std::size_t both_nan_ = 0;
    Block wanted_{};
    Block got_{};
    Block trusted_{};
    Block scales_{};
};

}  // namespace

Expectation Criterion::at(std::size_t index) const {
    return expectation_of(*this, format_of(type),
                          {.right = arrays.reference->at(index),
                           .got = arrays.actual->at(index),
                           .trusted = arrays.trusted != nullptr ? arrays.trusted->at(index) : 0,
                           .scale = scale != nullptr ? scale->at(index) : 0});
}

DifferenceStats difference_stats(ThreadPool& pool, const Criterion& criterion) {
    const Array& actual = *criterion.arrays.actual;
    const Tiling tiling = cells_for(actual);
    Counts counts{};
    std::vector<int> cells(tiling.tiles());
    double max_ulps = 0;
    std::mutex mutex;
    DifferenceStats found;
    found.evidence = gather(pool, actual.type, actual.values(), light_work_step,
                            [&](Range range, Evidence& evidence) {
                                ChunkComparer comparer(criterion);
                                comparer.compare(range, evidence);
                                const std::scoped_lock lock(mutex);
                                comparer.add_to(counts, cells, max_ulps, found.both_nan);
                            });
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
