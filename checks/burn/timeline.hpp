#pragma once

#include <vector>

#include "checks/core/result.hpp"
#include "kernels/runtime/telemetry.hpp"

namespace gpudiag::burn {

/// A stretch of the run, with the card's last readings in it.
struct Moment {
    Seconds end{};
    double flops = 0;
    Seconds loaded{};
    std::size_t wrong_products = 0;  ///< Since the start.
    Vitals vitals;
    PowerState clocks;

    [[nodiscard]] double tflops() const { return 1e-12 * flops / loaded.count(); }
};

/// The course of a run of any length, in bounded memory: when it is full, neighbours merge.
class Timeline {
public:
    static constexpr std::size_t most_moments = 256;

    void add(const Moment& round);

    /// Adds a `Series` for each quantity that is known, and the `Samples`.
    void describe(Result& result) const;

private:
    std::vector<Moment> moments_;
    std::size_t rounds_ = 0;
    std::size_t rounds_per_moment_ = 1;
};

}  // namespace gpudiag::burn
