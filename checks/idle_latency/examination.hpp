#pragma once

#include "checks/core/context.hpp"

namespace gpudiag::idle_latency {

Result examine(Context& context);

}  // namespace gpudiag::idle_latency
