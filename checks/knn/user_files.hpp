#pragma once

#include "kernels/knn/search.hpp"
#include "lib/arrays/array.hpp"
#include "lib/harness/context.hpp"

namespace gpudiag::knn {

/// The file in --points: a row for each point. Throws an `Error` if it has NaN or infinity.
Array read_points(Context& context);

/// The parameters with the sizes of those points, of which there must be at least `fewest`.
Params sized_by(const Params& params, const Array& points, std::size_t fewest);

/// Rounded to `type`. Throws an `Error` if a squared distance could overflow in it.
Points points_in(const Array& file, Dtype type);

/// Judges the neighbours in --result.
Result verify_user_result(Context& context);

}  // namespace gpudiag::knn
