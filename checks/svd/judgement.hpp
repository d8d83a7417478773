#pragma once

#include "checks/core/result.hpp"
#include "checks/diagnosis/clues.hpp"
#include "checks/svd/errors.hpp"

namespace gpudiag::svd {

/// Makes the result a `fail` that says which property is broken and, if single values are to
/// blame, which and why. `clues` brings what the caller knows. Throws an `Error` instead if the
/// CPU's own figures do not bear checking.
void report_wrong_factors(ThreadPool& pool, Result& result, const Truth& truth,
                          const Decomposition& claim, const Errors& errors, double allowed,
                          Clues clues);

void add_metrics(Result& result, const Errors& errors, Dtype type, double allowed);

}  // namespace gpudiag::svd
