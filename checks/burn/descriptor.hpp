#pragma once

#include "lib/harness/descriptor.hpp"

namespace gpudiag::burn {

const Descriptor& descriptor();

}  // namespace gpudiag::burn
