#pragma once

#include "checks/svd/errors.hpp"
#include "lib/arrays/npy_writer.hpp"

namespace gpudiag::svd {

/// As `verify_user_result` reads them. They refer to the arguments.
std::vector<ArrayToSave> arrays_to_save(const Reference& reference, const Decomposition& actual);

}  // namespace gpudiag::svd
