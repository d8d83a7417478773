#pragma once

#include "lib/harness/context.hpp"

namespace gpudiag::info {

/// Adds a table of all that NVML and CUDA say about a card. Unless `device` is null, since CUDA
/// cannot use it, it also adds the figures as metrics and warns of damage that is on record.
void add_card(const Telemetry& nvml, const OpenDevice* device, Result& result);

}  // namespace gpudiag::info
