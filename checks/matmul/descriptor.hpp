#pragma once

#include "checks/core/descriptor.hpp"

namespace gpudiag::matmul {

const Descriptor& descriptor();

}  // namespace gpudiag::matmul
