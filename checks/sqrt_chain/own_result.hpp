#pragma once

#include "checks/core/context.hpp"
#include "checks/files/array.hpp"

namespace gpudiag::sqrt_chain {

/// The real values in the file that a parameter names.
Array read_list(Context& context, const std::string& parameter);

/// Judges the last step in --result.
Result judge_own_result(Context& context);

}  // namespace gpudiag::sqrt_chain
