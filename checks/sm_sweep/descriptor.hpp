#pragma once

#include "lib/harness/descriptor.hpp"

namespace gpudiag::sm_sweep {

const Descriptor& descriptor();

}  // namespace gpudiag::sm_sweep
