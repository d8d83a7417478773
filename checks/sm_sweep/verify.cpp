#include "checks/sm_sweep/verify.hpp"

#include <cmath>

#include "kernels/sm_sweep/model.hpp"
#include "lib/verify/comparison.hpp"

namespace gpudiag::sm_sweep {
namespace {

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

Evidence against_consensus(ThreadPool& pool, const Answers& observed, const ProbeInputs& inputs) {
    std::vector<Word> expected = majorities(pool, observed.values.view());
    double largest_share = 0;
    for (std::size_t i = 0; i < inputs.near.size(); ++i) {
        const auto [exact, allowed] = inputs.near[i];
        const double error = std::fabs(element_at(expected, inputs.type, i) - exact);
        if (error <= allowed) {
            largest_share = std::max(largest_share, error > 0 ? error / allowed : 0);
        } else {
            set_element(expected, inputs.type, i, exact);
        }
    }
    Evidence evidence = against_answers(pool, observed, expected);
    evidence.max_share_of_allowed = largest_share;
    return evidence;
}

}  // namespace gpudiag::sm_sweep
