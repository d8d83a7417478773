#pragma once

#include "lib/harness/context.hpp"

namespace gpudiag::compare {

Result run(Context& context);

}  // namespace gpudiag::compare
