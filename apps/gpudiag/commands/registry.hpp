#pragma once

#include <string_view>
#include <vector>

#include "apps/gpudiag/commands/command.hpp"
#include "lib/harness/descriptor.hpp"

namespace gpudiag {

/// Every check, in the order of the help.
std::vector<const Descriptor*> all_checks();

/// Throws `std::out_of_range` if there is none of that name.
const Descriptor& find_check(std::string_view name);

/// A command for each check, and the others, in the order of the help.
std::vector<Command> all_commands();

}  // namespace gpudiag
