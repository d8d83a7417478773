#pragma once

#include "checks/files/npy_writer.hpp"
#include "checks/svd/errors.hpp"

namespace gpudiag::svd {

/// As `judge_own_factors` reads them. They refer to the arguments.
std::vector<ArrayToSave> arrays_to_save(const Truth& truth, const Decomposition& claim);

}  // namespace gpudiag::svd
