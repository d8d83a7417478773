#pragma once

#include "checks/core/descriptor.hpp"

namespace gpudiag::compare {

const Descriptor& descriptor();

}  // namespace gpudiag::compare
