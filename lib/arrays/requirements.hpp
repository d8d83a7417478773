#pragma once

#include <string>

#include "lib/arrays/array.hpp"

namespace gpudiag {

// Each of these throws an `Error` with `bad-input`.

void require_real(const Array& array);
void require_finite(const Array& array);

/// Gives the array this shape, from which its own may differ only by dimensions of 1.
/// `why` completes "… where WHY 64×64".
void require_shape(Array& array, const Dimensions& shape, const std::string& why);

/// Makes a list a matrix of one column.
void require_matrix(Array& array);

}  // namespace gpudiag
