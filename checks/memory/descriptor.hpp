#pragma once

#include "checks/core/descriptor.hpp"

namespace gpudiag::memory {

const Descriptor& descriptor();

}  // namespace gpudiag::memory
