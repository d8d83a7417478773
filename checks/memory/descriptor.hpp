#pragma once

#include "lib/harness/descriptor.hpp"

namespace gpudiag::memory {

const Descriptor& descriptor();

}  // namespace gpudiag::memory
