#pragma once

#include "lib/harness/context.hpp"

namespace gpudiag::burn {

Result run(Context& context);

}  // namespace gpudiag::burn
