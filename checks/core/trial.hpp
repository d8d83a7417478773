#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "checks/core/comparison.hpp"
#include "kernels/base/observation.hpp"

namespace gpudiag {

/// What a second run of the same inputs gave.
enum class Rerun : std::uint8_t { not_tried, same, differs };

/// Runs of one set of inputs, and what was wrong with them. It keeps its arrays between uses.
template <class T>
struct Trial {
    Observation<T> observed;  ///< The wrong run, if there was one.
    Observation<T> other;
    Evidence evidence;
    Rerun rerun = Rerun::not_tried;
    std::size_t runs = 0;
    Seconds fastest{};

    [[nodiscard]] bool passed() const {
        return evidence.mismatches == 0 && observed.breaches.empty();
    }

    using Observe = std::function<void(Observation<T>&)>;
    using Judge = std::function<Evidence(const Observation<T>&)>;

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
        Evidence difference = difference_of_another_run(pool, observe);
        rerun = difference.mismatches == 0 ? Rerun::same : Rerun::differs;
        if (rerun == Rerun::differs || !other.breaches.empty()) {
            evidence = std::move(difference);
            std::swap(observed, other);
        }
    }

private:
    Evidence difference_of_another_run(ThreadPool& pool, const Observe& observe) {
        observe(other);
        ++runs;
        fastest = std::min(fastest, other.kernel_time);
        return compare_bits<T>(pool, {.values = other.values.view(), .sms = &other.sms},
                               observed.values.view());
    }
};

}  // namespace gpudiag
