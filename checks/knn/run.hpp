#pragma once

#include "lib/harness/context.hpp"

namespace gpudiag::knn {

Result run(Context& context);

/// The same on the points in --points.
Result run_on_user_inputs(Context& context);

std::vector<std::string> conclude(std::span<Result> results);

}  // namespace gpudiag::knn
