#pragma once

#include <string_view>
#include <vector>

#include "checks/core/descriptor.hpp"

namespace gpudiag {

/// Every check, in the order of the help.
std::vector<const Descriptor*> all_checks();

/// Throws `std::out_of_range` if there is none of that name.
const Descriptor& find_check(std::string_view name);

}  // namespace gpudiag
