#pragma once

#include "checks/core/descriptor.hpp"

namespace gpudiag::knn {

const Descriptor& descriptor();

}  // namespace gpudiag::knn
