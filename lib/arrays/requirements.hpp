#pragma once

#include <string>

#include "lib/arrays/array.hpp"

namespace gpudiag {

/// Whether it has this shape, but for dimensions of 1.
bool has_shape(const Array& array, const Dimensions& shape);

// Each of these throws an `Error` with `bad-input`.

void require_real(const Array& array);
void require_finite(const Array& array);

/// Gives the array this shape, from which its own may differ only by dimensions of 1.
/// `why` completes "… where WHY 64×64".
void require_shape(Array& array, const Dimensions& shape, const std::string& why);

/// Gives a list the hinted shape, in the hinted order, if that has as many elements. So it does for
/// text that has the rows of a batch of matrices one after the other.
void take_hinted_shape(Array& array, const ReadHints& hints);

/// Makes a list a matrix of one column.
void require_matrix(Array& array);

}  // namespace gpudiag
