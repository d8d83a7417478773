#pragma once

#include "lib/harness/context.hpp"

namespace gpudiag::idle_latency {

Result run(Context& context);

}  // namespace gpudiag::idle_latency
