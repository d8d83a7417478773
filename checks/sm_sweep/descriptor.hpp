#pragma once

#include "checks/core/descriptor.hpp"

namespace gpudiag::sm_sweep {

const Descriptor& descriptor();

}  // namespace gpudiag::sm_sweep
