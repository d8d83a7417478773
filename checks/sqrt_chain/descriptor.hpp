#pragma once

#include "checks/core/descriptor.hpp"

namespace gpudiag::sqrt_chain {

const Descriptor& descriptor();

}  // namespace gpudiag::sqrt_chain
