#pragma once

#include "checks/core/context.hpp"

namespace gpudiag::info {

/// A table of all that NVML and CUDA say about a card. `device` is null if CUDA cannot use it.
Detail describe_card(const Telemetry& nvml, const OpenDevice* device);

/// Adds the figures among those as metrics, and warns of damage that the card has on record.
void judge_card(const Telemetry& nvml, const OpenDevice& device, Result& result);

}  // namespace gpudiag::info
