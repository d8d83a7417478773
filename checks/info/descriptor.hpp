#pragma once

#include "checks/core/descriptor.hpp"

namespace gpudiag::info {

const Descriptor& descriptor();

}  // namespace gpudiag::info
