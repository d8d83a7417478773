#pragma once

#include "apps/gpudiag/commands/command.hpp"

namespace gpudiag::report {

Command command();

}  // namespace gpudiag::report
