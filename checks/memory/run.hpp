#pragma once

#include "lib/harness/context.hpp"

namespace gpudiag::memory {

Result run(Context& context);

}  // namespace gpudiag::memory
