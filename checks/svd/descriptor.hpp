#pragma once

#include "checks/core/descriptor.hpp"

namespace gpudiag::svd {

const Descriptor& descriptor();

}  // namespace gpudiag::svd
