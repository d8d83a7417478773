#pragma once

#include "lib/harness/descriptor.hpp"

namespace gpudiag::svd {

const Descriptor& descriptor();

}  // namespace gpudiag::svd
