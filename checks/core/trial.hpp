#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "checks/core/comparison.hpp"
#include "kernels/base/observation.hpp"

namespace gpudiag {

/// What a second run of the same inputs gave.
enum class Rerun : std::uint8_t { not_tried, same, differs };

/// How a later run differs from the first, bit for bit.
template <class T>
Evidence difference(ThreadPool& pool, const Observation<T>& later, const Observation<T>& first) {
    return compare_bits<T>(pool, {.values = later.values.view(), .sms = &later.sms},
                           first.values.view());
}

/// Runs of one set of inputs, and what was wrong with them. It keeps its arrays between uses.
/// A workload with several outputs extends `Observation`, and has a `difference` of its own.
template <class T, class Observed = Observation<T>>
struct Trial {
    Observed observed;  ///< The wrong run, if there was one.
    Observed other;
    Evidence evidence;
    Rerun rerun = Rerun::not_tried;
    std::size_t runs = 0;
    Seconds fastest{};

    [[nodiscard]] bool passed() const {
        return evidence.mismatches == 0 && observed.breaches.empty();
    }

    using Observe = std::function<void(Observed&)>;
    using Judge = std::function<Evidence(const Observed&)>;

    /// Judges a first run in full, and holds the rest of `wanted` runs to its bits. A wrong first
    /// run is repeated once: that tells repeatable from intermittent, and never clears it.
    void conduct(ThreadPool& pool, std::size_t wanted, const Observe& observe, const Judge& judge) {
        observe(observed);
        evidence = judge(observed);
        rerun = Rerun::not_tried;
        runs = 1;
        fastest = observed.kernel_time;
        if (!passed()) {
            rerun = difference_of_another_run(pool, observe).mismatches == 0 ? Rerun::same
                                                                             : Rerun::differs;
        }
        while (passed() && runs < wanted) {
            repeat(pool, observe);
        }
    }

    /// One more run of a trial that has passed so far, which must have the same bits.
    void repeat(ThreadPool& pool, const Observe& observe) {
        Evidence changes = difference_of_another_run(pool, observe);
        rerun = changes.mismatches == 0 ? Rerun::same : Rerun::differs;
        if (rerun == Rerun::differs || !other.breaches.empty()) {
            evidence = std::move(changes);
            std::swap(observed, other);
        }
    }

private:
    Evidence difference_of_another_run(ThreadPool& pool, const Observe& observe) {
        observe(other);
        ++runs;
        fastest = std::min(fastest, other.kernel_time);
        return difference(pool, other, observed);
    }
};

}  // namespace gpudiag
