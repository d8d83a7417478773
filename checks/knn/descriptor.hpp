#pragma once

#include "lib/harness/descriptor.hpp"

namespace gpudiag::knn {

const Descriptor& descriptor();

}  // namespace gpudiag::knn
