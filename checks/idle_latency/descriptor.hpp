#pragma once

#include "checks/core/descriptor.hpp"

namespace gpudiag::idle_latency {

const Descriptor& descriptor();

}  // namespace gpudiag::idle_latency
