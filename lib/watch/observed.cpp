#include "lib/watch/observed.hpp"

#include <numeric>

namespace gpudiag::watch {

Counts& Counts::operator+=(const Counts& other) {
    for (const auto count : {&Counts::processes, &Counts::calls, &Counts::handled_failures,
                             &Counts::allocations, &Counts::poisoned, &Counts::guarded,
                             &Counts::launches, &Counts::scanned_launches, &Counts::graph_launches,
                             &Counts::uploads, &Counts::downloads, &Counts::examined_downloads}) {
        this->*count += other.*count;
    }
    return *this;
}

void Observed::merge(Observed other) {
    constexpr std::ptrdiff_t most_of_a_cause = 4;
    counts += other.counts;
    times += other.times;
    for (Issue& issue : other.issues) {
        const auto is_like = [&](const Issue& known) {
            return known.verdict == issue.verdict && known.finding.cause == issue.finding.cause;
        };
        const auto is_same = [&](const Issue& known) {
            return known.summary == issue.summary && known.finding == issue.finding;
        };
        if (std::ranges::count_if(issues, is_like) < most_of_a_cause &&
            std::ranges::none_of(issues, is_same)) {
            issues.push_back(std::move(issue));
        }
    }
    last_failure = other.last_failure ? other.last_failure : last_failure;
    hang = hang && (!other.hang || hang->verdict >= other.hang->verdict) ? hang : other.hang;
    unfinished = unfinished ? unfinished : other.unfinished;
    limitations.merge(other.limitations);
    device = device ? device : other.device;
    driver_cuda_version = std::max(driver_cuda_version, other.driver_cuda_version);
    std::ranges::move(other.saved, std::back_inserter(saved));

    fingerprints.totals += other.fingerprints.totals;
    const std::size_t kept = std::transform_reduce(
        fingerprints.sequences.begin(), fingerprints.sequences.end(), std::size_t{0}, std::plus(),
        [](const Sequence& sequence) { return sequence.steps.size(); });
    constexpr std::size_t most_sequences = 256;
    if (kept < most_fingerprints && fingerprints.sequences.size() < most_sequences) {
        std::ranges::move(other.fingerprints.sequences, std::back_inserter(fingerprints.sequences));
    }
}

}  // namespace gpudiag::watch
