#pragma once

#include "lib/arrays/array.hpp"
#include "lib/harness/context.hpp"

namespace gpudiag::sqrt_chain {

/// The real values in the file that a parameter names.
Array read_list(Context& context, const std::string& parameter);

/// Judges the last step in --result.
Result verify_user_result(Context& context);

}  // namespace gpudiag::sqrt_chain
