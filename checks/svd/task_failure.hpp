#pragma once

#include "checks/svd/task_verifier.hpp"
#include "lib/harness/context.hpp"

namespace gpudiag::svd {

/// Says what is wrong with a task's factors, in the light of a second run of it. That is a `fail`,
/// or a `warn` with the cause `no-convergence` where gesvda met the limit of its method.
template <class R>
void explain(Context& context, const Input<R>& input,
             const typename TaskVerifier<R>::Failure& failure, const Factors<R>& again,
             Result& result);

Finding not_converged(std::int32_t info);

}  // namespace gpudiag::svd
