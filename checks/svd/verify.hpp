#pragma once

#include "checks/svd/errors.hpp"
#include "lib/record/result.hpp"
#include "lib/verify/diagnosis_input.hpp"

namespace gpudiag::svd {

/// Makes the result a `fail` that says which property is broken and, if single values are to
/// blame, which and why. `observed` brings what the caller knows. Throws an `Error` instead if the
/// CPU's own figures do not bear checking.
void report_wrong_factors(ThreadPool& pool, Result& result, const Reference& reference,
                          const Decomposition& actual, const Errors& errors, double allowed,
                          DiagnosisInput observed);

void add_metrics(Result& result, const Errors& errors, Dtype type, double allowed);

}  // namespace gpudiag::svd
