#include "lib/verify/slips/slips.hpp"

#include <algorithm>

#include "lib/verify/signatures.hpp"

namespace gpudiag::slips {
namespace {

using Signature = std::optional<Finding> (*)(const ArrayPair&);

std::optional<Finding> first_of(const ArrayPair& pair, std::initializer_list<Signature> in_order) {
    for (const Signature signature : in_order) {
        if (auto finding = signature(pair)) {
            return finding;
        }
    }
    return std::nullopt;
}

std::optional<Finding> unwritten(const ArrayPair& pair) {
    return signature::unwritten(pair.observed());
}

/// Padding that was copied as data is mostly untouched memory too, but has values among it.
std::optional<Finding> wholly_unwritten(const ArrayPair& pair) {
    return pair.evidence().unwritten() == pair.evidence().mismatches ? unwritten(pair)
                                                                     : std::nullopt;
}

/// What the command itself knows that this mistake would give.
template <Cause Mistake>
std::optional<Finding> alternative(const ArrayPair& pair) {
    return signature::fits(pair.observed(), Mistake);
}

/// The slips that say what every wrong value is. Of two that can look alike, the narrower is first:
/// a saturated byte is 0xFF, which is also a fill; integers read as floats are scaled by 2^-149;
/// a repeated slice fits many moves in part; and whatever moves values reorders them.
std::optional<Finding> explanation(const ArrayPair& pair) {
    if (auto finding = first_of(
            pair, {overflow, wholly_unwritten, wrong_type, alternative<Cause::missing_terms>,
                   alternative<Cause::reduced_precision>, common_factor_or_offset})) {
        return finding;
    }
    // One wrong value has come from some other place by chance.
    if (pair.evidence().mismatches == 1) {
        return unwritten(pair);
    }
    // Equal values look the same in any order.
    if (std::ranges::all_of(
            pair.sample(),
            [&](const ValuePair& value) { return value.actual == pair.actual(0); }) &&
        pair.wrong_sample().front().actual == pair.actual(0)) {
        return first_of(pair, {zero_stride, unwritten});
    }
    return first_of(
        pair, {wrapped_index, permuted_axes, zero_stride, moved, wrong_pitch, lost_carry, unwritten,
               alternative<Cause::transposed>, reordered_slices, reordered_values});
}

/// Under a tolerance that its user has set, values are wrong that differ only in their last places.
std::optional<Finding> last_places(const ArrayPair& pair) {
    constexpr std::uint64_t most_ulps = 4;
    const Evidence& evidence = pair.evidence();
    if (pair.format().is_integer() || pair.format().bytes < 4 || evidence.max_ulp > most_ulps ||
        evidence.non_finite > 0 ||
        !std::ranges::all_of(pair.wrong_sample(), &ValuePair::is_finite) ||
        std::ranges::all_of(pair.sample(), [](const ValuePair& value) {
            return value.expected == std::trunc(value.expected);
        })) {
        return std::nullopt;
    }
    return Finding{.cause = Cause::rounding,
                   .evidence =
                       "The values differ only in their last bits, as any two orders of summation "
                       "do. The tolerance is tighter than that.",
                   .advice = "leave out --rtol, --atol and --ulp, or allow a few ULPs"};
}

/// As where one array has a mask of -inf, and the other one of -1e9.
std::optional<Finding> numbers_for_non_finite(const ArrayPair& pair) {
    if (!std::ranges::all_of(pair.wrong_sample(), [](const ValuePair& value) {
            return !std::isfinite(value.expected) && std::isfinite(value.actual);
        })) {
        return std::nullopt;
    }
    return Finding{.cause = Cause::non_finite,
                   .evidence =
                       "The values differ only where the expected one is NaN or infinity. "
                       "The result has numbers there.",
                   .advice =
                       "if that is a mask, use the same value for it in both; otherwise see "
                       "why the reference overflows, or divides 0 by 0"};
}

}  // namespace

std::vector<Finding> find(const ArrayPair& pair) {
    std::vector<Finding> findings;
    const auto add = [&](const std::optional<Finding>& finding) {
        if (finding) {
            findings.push_back(*finding);
        }
    };
    add(first_of(pair, {last_places, explanation, mask_edge, numbers_for_non_finite}));
    if (!findings.empty()) {
        if (findings.front().cause == Cause::tail_unwritten) {
            add(wrong_past_index_limit(pair));
        }
        return findings;
    }
    // A few flipped bits may lie in one row by chance, and say more than where they lie.
    if (signature::bit_flip(pair.observed())) {
        return {};
    }
    // An edge and a factor may both be true, as where the last rows have another normaliser.
    add(first_of(pair, {wrong_past_index_limit, boundary, wrong_past_offset_limit}));
    add(factor_or_offset_by_axis(pair));
    if (findings.empty()) {
        add(first_of(pair, {wrong_carries, wrong_tiles, lost_updates}));
    }
    if (!findings.empty() && pair.evidence().non_finite == pair.evidence().mismatches) {
        findings.insert(findings.begin(), *signature::non_finite(pair.observed()));
    }
    return findings;
}

}  // namespace gpudiag::slips
