#pragma once

#include "lib/base/error.hpp"
#include "lib/platform/installation.hpp"

namespace gpudiag {

/// CUDA gives a few statuses for many reasons not to start. Returns the problem with the reason
/// that the installation shows, or as it is if that shows none.
Problem explain_start(const Problem& problem, const Installation& installation);

}  // namespace gpudiag
