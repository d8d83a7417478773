#pragma once

#include "checks/core/context.hpp"

namespace gpudiag::svd {

Result examine(Context& context);

}  // namespace gpudiag::svd
