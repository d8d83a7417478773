#pragma once

#include "lib/platform/host_array.hpp"
#include "lib/verify/noise/local_scale.hpp"
#include "lib/verify/noise/residuals.hpp"

namespace gpudiag::noise {

/// The errors of `result` in `runs_to_sample`, with the noise of array_noise.hpp, in the order of
/// their indexes. Those that are not finite are left out. `type` is a floating-point type.
HostArray<Residual> residuals_of(ThreadPool& pool, const Array& reference, const Array& result,
                                 const LocalScale& scale, Dtype type);

}  // namespace gpudiag::noise
