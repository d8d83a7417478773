#pragma once

#include "lib/watch/issue.hpp"

namespace gpudiag::watch {

/// The worst first, and then the earliest, without those that another explains.
std::vector<Issue> in_order(std::vector<Issue> issues);

}  // namespace gpudiag::watch
