#pragma once

#include "lib/harness/descriptor.hpp"

namespace gpudiag::compare {

const Descriptor& descriptor();

}  // namespace gpudiag::compare
