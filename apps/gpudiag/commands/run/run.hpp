#pragma once

#include "apps/gpudiag/commands/command.hpp"

/// `gpudiag run -- PROGRAM`
namespace gpudiag::run_command {

Command command();

}  // namespace gpudiag::run_command
