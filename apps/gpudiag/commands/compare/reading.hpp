#pragma once

#include <optional>

#include "lib/arrays/array.hpp"
#include "lib/harness/context.hpp"

namespace gpudiag::compare {

/// 512x384, 512×384 or 512,384. Throws `UsageError`.
Dimensions parse_shape(std::string_view written);

/// They have one shape, and all are real or all complex.
struct Arrays {
    Array expected;
    Array actual;
    std::optional<Array> exact;
};

/// Throws an `Error` with `bad-input`.
Arrays read_arrays(Context& context);

}  // namespace gpudiag::compare
