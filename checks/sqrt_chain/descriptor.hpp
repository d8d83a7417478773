#pragma once

#include "lib/harness/descriptor.hpp"

namespace gpudiag::sqrt_chain {

const Descriptor& descriptor();

}  // namespace gpudiag::sqrt_chain
