#include "lib/watch/difference.hpp"

#include <algorithm>
#include <cmath>

namespace gpudiag::watch {
namespace {

/// Threads and processes are matched by what they did, since they may start in any order.
std::vector<const Sequence*> in_matching_order(const Fingerprints& run) {
    std::multimap<std::pair<std::uint64_t, std::uint64_t>, const Sequence*> ordered;
    for (const Sequence& sequence : run.sequences) {
        constexpr std::size_t telling_steps = 4;
        std::uint64_t work = 0;
        for (const StepFingerprint& step :
             std::span(sequence.steps).first(std::min(telling_steps, sequence.steps.size()))) {
            work = trace::mix(work + step.work);
        }
        ordered.emplace(std::pair(work, sequence.totals.uploads), &sequence);
    }
    std::vector<const Sequence*> sequences;
    std::ranges::transform(ordered, std::back_inserter(sequences),
                           [](const auto& entry) { return entry.second; });
    return sequences;
}

std::optional<Difference> first_in(const Sequence& a, const Sequence& b,
                                   std::optional<StepFingerprint::Kind> kind) {
    std::array<std::size_t, 3> counts{};
    for (std::size_t i = 0; i < std::max(a.steps.size(), b.steps.size()); ++i) {
        Difference found{.catalog = (i < a.steps.size() ? a : b).catalog.get(),
                         .first = i < a.steps.size() ? &a.steps[i] : nullptr,
                         .second = i < b.steps.size() ? &b.steps[i] : nullptr};
        const StepFingerprint& step = (i < a.steps.size() ? a : b).steps[i];
        found.number = ++counts.at(static_cast<std::size_t>(step.kind));
        if (found.is_other_work()) {
            return kind ? std::nullopt : std::optional(found);
        }
        const bool has_both = !step.data.empty() && step.data.size() == found.second->data.size();
        if (has_both && kind.value_or(step.kind) == step.kind &&
            step.data_hash() != found.second->data_hash()) {
            return found;
        }
    }
    return std::nullopt;
}

std::int64_t time_of(const Difference& difference) {
    return difference.first != nullptr ? difference.first->call.start_ns : INT64_MAX;
}

/// The most that another order of summation is taken to change. One long sum can cancel, while the
/// errors of a large array average out. Words of two 16-bit values, read as fp32, magnify theirs.
double most_rounding(std::optional<Dtype> type, std::uint64_t bytes) {
    if (type == Dtype::fp64) {
        return 1e-5;
    }
    if (type == Dtype::fp32) {
        return bytes >= 4096 ? 1e-4 : 2e-3;
    }
    return 3e-2;
}

Distance distance_between(const DataFingerprint& a, const DataFingerprint& b) {
    if (a.unordered_hash == b.unordered_hash) {
        return {Size::order_only, 0, &a, &b};
    }
    const bool may_be_fp64 = a.type ? a.type == Dtype::fp64 : a.bytes % 8 == 0;
    const auto part = [&](double even, double odd) { return may_be_fp64 ? odd : even + odd; };
    const double squares =
        std::max(part(a.even.squares, a.odd.squares), part(b.even.squares, b.odd.squares));
    // Integers of up to 2^23, read as fp32, are subnormal.
    const bool is_integer =
        a.type ? format_of(*a.type).is_integer() : a.even.squares + a.odd.squares < 1e-60;
    if (is_integer || squares == 0) {
        return {a.bytes > 2 || is_integer ? Size::large : Size::rounding, 0, &a, &b};
    }
    const double share = std::sqrt(part(std::pow(a.even.signed_sum - b.even.signed_sum, 2),
                                        std::pow(a.odd.signed_sum - b.odd.signed_sum, 2)) /
                                   squares);
    const bool has_other_specials = a.type == Dtype::fp32 && a.left_out_words != b.left_out_words;
    return {
        share > most_rounding(a.type, a.bytes) || has_other_specials ? Size::large : Size::rounding,
        share, &a, &b};
}

}  // namespace

std::optional<Difference> first_difference(const Fingerprints& a, const Fingerprints& b,
                                           std::optional<StepFingerprint::Kind> kind) {
    const std::vector<const Sequence*> of_a = in_matching_order(a);
    const std::vector<const Sequence*> of_b = in_matching_order(b);
    const Sequence none;
    std::optional<Difference> earliest;
    for (std::size_t i = 0; i < std::max(of_a.size(), of_b.size()); ++i) {
        const auto found =
            first_in(i < of_a.size() ? *of_a[i] : none, i < of_b.size() ? *of_b[i] : none, kind);
        earliest = found && (!earliest || time_of(*found) < time_of(*earliest)) ? found : earliest;
    }
    return earliest;
}

Distance distance_of(const Difference& difference) {
    Distance largest;
    for (std::size_t i = 0; i < difference.first->data.size(); ++i) {
        const DataFingerprint& a = difference.first->data[i];
        const DataFingerprint& b = difference.second->data[i];
        const Distance distance = distance_between(a, b);
        if (a.hash != b.hash &&
            (largest.first == nullptr ||
             std::tie(distance.size, distance.share) > std::tie(largest.size, largest.share))) {
            largest = distance;
        }
    }
    return largest;
}

}  // namespace gpudiag::watch
