#pragma once

#include "checks/core/context.hpp"

namespace gpudiag::knn {

Result examine(Context& context);

std::vector<std::string> conclude(std::span<Result> results);

}  // namespace gpudiag::knn
