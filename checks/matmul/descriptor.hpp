#pragma once

#include "lib/harness/descriptor.hpp"

namespace gpudiag::matmul {

const Descriptor& descriptor();

}  // namespace gpudiag::matmul
