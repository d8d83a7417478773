#pragma once

#include "lib/harness/descriptor.hpp"

namespace gpudiag::idle_latency {

const Descriptor& descriptor();

}  // namespace gpudiag::idle_latency
