#pragma once

#include "checks/svd/matrix.hpp"
#include "checks/svd/request.hpp"
#include "lib/arrays/array.hpp"
#include "lib/harness/context.hpp"

namespace gpudiag::svd {

/// Reads --a, and gives the job its sizes and type. Throws an `Error` if it has NaN or infinity.
Array adopt_user_matrix(Context& context);

/// The matrix or, if it is wide, its adjoint; rounded to the type of the request.
Matrix tall_matrix(ThreadPool& pool, const Array& file, const Request& request);

/// Judges --s, with --u and --vh or --v if they were given.
Result verify_user_result(Context& context);

}  // namespace gpudiag::svd
