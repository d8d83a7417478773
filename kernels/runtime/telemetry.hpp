#pragma once

#include <memory>
#include <optional>
#include <string>

#include "kernels/base/device_facts.hpp"

namespace gpudiag {

struct PowerState {
    std::optional<unsigned> sm_clock_mhz;
    std::optional<unsigned> memory_clock_mhz;
    std::optional<unsigned> performance_state;  ///< 0 is P0, the fastest.
};

/// What NVML knows about one GPU. What it cannot tell is empty, never zero; this base class, which
/// stands in where there is no NVML, can tell nothing.
class Telemetry {
public:
    virtual ~Telemetry() = default;

    [[nodiscard]] virtual std::optional<std::string> driver_version() const { return {}; }
    [[nodiscard]] virtual std::optional<std::string> serial() const { return {}; }
    [[nodiscard]] virtual std::optional<bool> persistence_mode() const { return {}; }
    [[nodiscard]] virtual PowerState power_state() const { return {}; }

    /// The processes with a compute context on the GPU, this one included.
    [[nodiscard]] virtual std::optional<unsigned> compute_processes() const { return {}; }
};

std::unique_ptr<Telemetry> open_telemetry(const DeviceId& device);

}  // namespace gpudiag
