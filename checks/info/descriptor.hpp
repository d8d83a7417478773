#pragma once

#include "lib/harness/descriptor.hpp"

namespace gpudiag::info {

const Descriptor& descriptor();

}  // namespace gpudiag::info
