#include "checks/sm_sweep/verify.hpp"

#include <cmath>

#include "kernels/sm_sweep/model.hpp"
#include "lib/verify/comparison.hpp"

namespace gpudiag::sm_sweep {
namespace {

/// From NVIDIA's tables for the CUDA intrinsics and for PTX, for arguments from 0.5 to 2; where the
/// two differ, the larger. Their 2 ulps are counted from the rounded answer.
double allowed_error(unsigned index, double exact) {
    switch (step_at(index, ApproximateStep::cosine)) {
        case ApproximateStep::log2: return 0x1p-22;
        case ApproximateStep::sine:
        case ApproximateStep::cosine: return std::exp2(-20.5);
        default: return 2.5 * format_of(Dtype::fp32).spacing_at(exact);
    }
}

/// The value that over half of the blocks have at this index, if any (Boyer and Moore).
std::vector<Word> majorities(ThreadPool& pool, std::span<const std::int32_t> values) {
    std::vector<Word> leaders(plane_words);
    std::vector<int> leads(plane_words);
    pool.for_ranges(plane_words, 1024, [&](Range range) {
        for (std::size_t plane = 0; plane < values.size(); plane += plane_words) {
            for (std::size_t i = range.begin; i < range.end; ++i) {
                const auto value = static_cast<Word>(values[plane + i]);
                leaders[i] = leads[i] == 0 ? value : leaders[i];
                leads[i] += leaders[i] == value ? 1 : -1;
            }
        }
    });
    return leaders;
}

}  // namespace

Evidence against_answers(ThreadPool& pool, const Answers& observed,
                         std::span<const Word> expected) {
    const std::span plane(reinterpret_cast<const std::int32_t*>(expected.data()), plane_words);
    return gather(
        pool, Dtype::int32, observed.values.size() / plane_words, 4,
        [&](Range blocks, Evidence& evidence) {
            for (std::size_t first = blocks.begin * plane_words; first < blocks.end * plane_words;
                 first += plane_words) {
                add_exact_comparison<std::int32_t>(
                    {observed.values.view().subspan(first, plane_words), first, &observed.sms},
                    plane, {}, evidence);
            }
        });
}

Evidence against_consensus(ThreadPool& pool, const Answers& observed,
                           std::span<const Word> operands) {
    std::vector<Word> expected = majorities(pool, observed.values.view());
    double largest_share = 0;
    for (unsigned i = 0; i < plane_words; ++i) {
        const double exact = approximated_at(operands, i);
        const double share =
            std::fabs(element_at(expected, Dtype::fp32, i) - exact) / allowed_error(i, exact);
        if (share <= 1) {
            largest_share = std::max(largest_share, share);
        } else {
            set_element(expected, Dtype::fp32, i, exact);
        }
    }
    Evidence evidence = against_answers(pool, observed, expected);
    evidence.max_share_of_allowed = largest_share;
    return evidence;
}

}  // namespace gpudiag::sm_sweep
