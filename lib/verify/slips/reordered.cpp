#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.hpp"
#include "lib/verify/signatures.hpp"
#include "lib/verify/slips/hypothesis.hpp"
#include "lib/verify/slips/slips.hpp"
#include "lib/verify/slips/wording.hpp"

namespace gpudiag::slips {
namespace {

Finding reordered_as(std::string evidence) {
    return {.cause = Cause::reordered, .evidence = std::move(evidence)};
}

std::optional<Finding> reversed(const ArrayPair& pair) {
    for (const Axis& axis : pair.directions()) {
        const auto source_of = [&](std::size_t index) {
            return axis.with_place(index, axis.extent - 1 - axis.place_of(index));
        };
        if (support_for_move(pair, source_of)) {
            return reordered_as(
                fmt::format("The values are right, in reverse order{}.", along_text(pair, axis)));
        }
    }
    return std::nullopt;
}

/// Whether the slice through `wrong` is, in the actual array, some other slice of the expected
/// one, and the reverse. If not, returns nothing; and otherwise the bits of evidence.
std::optional<double> bits_for_slice(const ArrayPair& pair, const Axis& axis,
                                     const ValuePair& wrong) {
    constexpr std::size_t most_compared = 32;
    std::vector<ValuePair> slice{wrong};
    for (const std::size_t i :
         signature::probes_in({0, pair.size() / axis.extent}, most_compared)) {
        const std::size_t first = (i / axis.stride * axis.stride * axis.extent) + (i % axis.stride);
        if (const std::size_t index = axis.with_place(first, axis.place_of(wrong.index));
            index != wrong.index) {
            slice.push_back(pair.at(index));
        }
    }
    const auto is_elsewhere = [&](bool look_in_actual) {
        for (std::size_t place = 0; place < axis.extent; ++place) {
            if (std::ranges::all_of(slice, [&](const ValuePair& own) {
                    const std::size_t other = axis.with_place(own.index, place);
                    return look_in_actual
                               ? residual_of(pair.actual(other), {own.expected, own.allowed},
                                             pair.format())
                                     .fits()
                               : residual_of(own.actual, pair.expected(other), pair.format())
                                     .fits();
                })) {
                return true;
            }
        }
        return false;
    };
    if (!is_elsewhere(false) || !is_elsewhere(true)) {
        return std::nullopt;
    }
    // A match within the tolerance is a coincidence of tolerance over error, in each of the
    // `extent` slices that were tried.
    double bits = -std::log2(axis.extent);
    for (const ValuePair& value : slice) {
        if (value.is_wrong() && value.is_finite() && value.actual != 0) {
            const double width =
                std::max(value.allowed, pair.format().spacing_at(value.actual) / 2);
            bits += std::clamp(std::log2(std::fabs(value.error()) / width), 0.0, convincing_bits);
        }
    }
    return bits;
}

bool slices_are_reordered(const ArrayPair& pair, const Axis& axis) {
    // Each slice is looked for among all others, and that may take this many steps in all.
    constexpr std::size_t most_steps = std::size_t{1} << 22U;
    const std::size_t slices =
        std::min({pair.wrong_sample().size(), most_steps / axis.extent, std::size_t{32}});
    double bits = 0;
    for (const ValuePair& wrong : pair.wrong_sample().first(slices)) {
        const auto own = bits_for_slice(pair, axis, wrong);
        if (!own) {
            return false;
        }
        bits += *own;
    }
    return bits >= convincing_bits * std::sqrt(std::max<std::size_t>(slices, 1));
}

std::optional<Finding> reordered_slices(const ArrayPair& pair) {
    for (const Axis& axis : pair.axes()) {
        if (pair.axes().size() > 1 && slices_are_reordered(pair, axis)) {
            return reordered_as(fmt::format("The {} are right, in another order.",
                                            pair.rank() == 2 ? place_noun(pair, axis) + "s"
                                                             : "slices" + along_text(pair, axis)));
        }
    }
    for (std::size_t i = 1; i + 1 < pair.axes().size(); ++i) {
        const std::size_t length = pair.axes()[i].stride;
        if (slices_are_reordered(pair, {.extent = pair.size() / length, .stride = length})) {
            return reordered_as(fmt::format("The rows of {} are right, in another order.",
                                            count_of(length / pair.parts(), "value")));
        }
    }
    return std::nullopt;
}

/// The wrong values of both arrays, each sorted.
struct SortedValues {
    std::vector<double> actual;
    std::vector<Expectation> expected;
    double typical_error = 0;  ///< Before sorting.
};

/// Two draws from one distribution look alike when sorted, so the counts in quantile bins must
/// agree far better than theirs would. For draws, chi-square over its d degrees of freedom is near
/// 1, and under r with a chance of at most (r·e^(1-r))^(d/2) (Chernoff).
double bits_from_counts(const SortedValues& sorted) {
    constexpr std::size_t bins = 48;
    // Errors that are small beside a bin leave the counts as they are, too.
    const std::size_t count = sorted.actual.size();
    std::vector<double> widths;
    for (std::size_t bin = 1; bin < bins; ++bin) {
        const double width =
            sorted.actual[count * bin / bins] - sorted.actual[count * (bin - 1) / bins];
        widths.push_back(std::isnan(width) ? 0 : width);
    }
    if (sorted.typical_error < 4 * median_of(widths)) {
        return 0;
    }
    double chi_square = 0;
    double used = 0;
    std::ptrdiff_t actual_before = 0;
    std::ptrdiff_t expected_before = 0;
    for (std::size_t bin = 1; bin <= bins; ++bin) {
        const double edge = sorted.actual[(sorted.actual.size() - 1) * bin / bins];
        // The edge lies between two numbers that occur, where a finer type's values divide too.
        const auto above = std::ranges::upper_bound(sorted.actual, edge);
        const double cut = above == sorted.actual.end() ? INFINITY : (edge / 2) + (*above / 2);
        const auto actual = above - sorted.actual.begin();
        const auto expected =
            std::ranges::upper_bound(sorted.expected, cut, {}, &Expectation::value) -
            sorted.expected.begin();
        const auto a = static_cast<double>(actual - std::exchange(actual_before, actual));
        const auto e = static_cast<double>(expected - std::exchange(expected_before, expected));
        if (a + e > 0) {
            chi_square += (((a - e) * (a - e)) + 0.125) / (a + e);
            ++used;
        }
    }
    const double r = chi_square / (used - 1);
    return used > 2 && r < 0.5 ? -(used - 1) / 2 * std::log2(r * std::exp(1 - r)) : 0;
}

/// A value that is far from its neighbours is met within its tolerance only by a coincidence.
double bits_from_gaps(const SortedValues& sorted) {
    double bits = 0;
    const std::vector<Expectation>& all = sorted.expected;
    for (std::size_t i = 0; i < all.size(); ++i) {
        const double below = i > 0 ? all[i].value - all[i - 1].value : INFINITY;
        const double above = i + 1 < all.size() ? all[i + 1].value - all[i].value : INFINITY;
        const double gap = std::min({below, above, sorted.typical_error});
        if (gap > 4 * all[i].allowed) {
            bits += std::min(std::log2(gap / (4 * all[i].allowed)), convincing_bits / 2);
        }
    }
    return bits;
}

bool are_permuted(const ArrayPair& pair, std::span<const std::size_t> indexes) {
    SortedValues sorted;
    std::vector<double> errors;
    for (const ValuePair& value : pair.wrong_sample()) {
        errors.push_back(value.is_finite() ? std::fabs(value.error()) : INFINITY);
    }
    sorted.typical_error = median_of(errors);
    for (const std::size_t index : indexes) {
        const ValuePair value = pair.at(index);
        const double least = pair.format().is_integer() ? 1.0 / 16 : 0;
        if (value.is_wrong() && !std::isnan(value.actual)) {
            sorted.actual.push_back(value.actual);
        }
        if (value.is_wrong() && !std::isnan(value.expected)) {
            sorted.expected.push_back({value.expected, std::max(value.allowed, least)});
        }
    }
    if (sorted.actual.size() != sorted.expected.size() || sorted.actual.size() < 2) {
        return false;
    }
    std::ranges::sort(sorted.actual);
    std::ranges::sort(sorted.expected, {}, &Expectation::value);
    std::size_t misses = 0;
    for (std::size_t i = 0; i < sorted.actual.size(); ++i) {
        // Values that changed places within their tolerance were left out, and widen it.
        const auto [value, allowed] = sorted.expected[i];
        misses += residual_of(sorted.actual[i], {value, 2 * allowed}, pair.format()).fits() ? 0 : 1;
    }
    return misses <= (pair.format().is_integer() ? 0 : sorted.actual.size() / 256) &&
           std::max(bits_from_gaps(sorted), bits_from_counts(sorted)) >= convincing_bits;
}

/// The first, a middle and the last of the lines that have a wrong value.
bool lines_are_permuted(const ArrayPair& pair, const Axis& axis) {
    constexpr std::size_t longest_line = std::size_t{1} << 20U;
    const auto wrong = pair.wrong_indexes();
    return axis.extent <= longest_line &&
           std::ranges::all_of(std::array{wrong.front(), wrong[wrong.size() / 2], wrong.back()},
                               [&](std::size_t index) {
                                   std::vector<std::size_t> line(axis.extent);
                                   for (std::size_t place = 0; place < axis.extent; ++place) {
                                       line[place] = axis.with_place(index, place);
                                   }
                                   return are_permuted(pair, line);
                               });
}

}  // namespace

std::optional<Finding> reordered(const ArrayPair& pair) {
    if (auto finding = reversed(pair)) {
        return finding;
    }
    if (auto finding = reordered_slices(pair)) {
        return finding;
    }
    if (pair.knows_all_wrong() && !are_permuted(pair, pair.wrong_indexes())) {
        return std::nullopt;
    }
    const bool within_lines =
        pair.axes().size() > 1 && lines_are_permuted(pair, pair.axes().back());
    if (!pair.knows_all_wrong() && !within_lines) {
        return std::nullopt;
    }
    return reordered_as(fmt::format("The values are right, in another order{}: sorted, they agree.",
                                    within_lines ? along_text(pair, pair.axes().back()) : ""));
}

}  // namespace gpudiag::slips
