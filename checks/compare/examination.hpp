#pragma once

#include "checks/core/context.hpp"
#include "checks/files/array.hpp"

namespace gpudiag::compare {

/// 512x384, 512×384 or 512,384. Throws `UsageError`.
Dimensions parse_shape(std::string_view written);

Result examine(Context& context);

}  // namespace gpudiag::compare
