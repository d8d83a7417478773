#pragma once

#include "lib/arrays/array.hpp"
#include "lib/harness/context.hpp"

namespace gpudiag::compare {

/// 512x384, 512×384 or 512,384. Throws `UsageError`.
Dimensions parse_shape(std::string_view written);

Result run(Context& context);

}  // namespace gpudiag::compare
