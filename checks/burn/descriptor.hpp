#pragma once

#include "checks/core/descriptor.hpp"

namespace gpudiag::burn {

const Descriptor& descriptor();

}  // namespace gpudiag::burn
