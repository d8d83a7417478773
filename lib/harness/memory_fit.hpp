#pragma once

#include <optional>

#include "lib/harness/descriptor.hpp"
#include "lib/platform/host.hpp"

namespace gpudiag {

inline constexpr double mib = 1U << 20U;

/// The memory that a job may use.
struct MemoryBudget {
    HostShare host;
    std::size_t device_bytes = SIZE_MAX;
    bool shared = false;  ///< The device's memory comes out of the host's.

    /// Less what the libraries, the driver and small arrays take on their own.
    [[nodiscard]] double usable_on_host() const;
    [[nodiscard]] double usable_on_device() const;
    [[nodiscard]] bool holds(const Footprint& need) const;
};

/// Throws an `Error` that says what the case needs and what would fit, unless it fits.
void require_fit(const Descriptor& check, const Params& params, const MemoryBudget& budget);

/// The same for sizes that files have set, which no option can lower.
void require_fit(const Footprint& need, const MemoryBudget& budget);

/// The parameters with one size lowered until the case fits; as they are if it does, or cannot.
Params shrunk_to_fit(const Descriptor& check, const Params& params, const MemoryBudget& budget);

/// The largest count from 1 to `most` for which `fits` holds, or 0. It holds for all below that.
std::size_t largest_fitting(std::size_t most, const std::function<bool(std::size_t)>& fits);

}  // namespace gpudiag
