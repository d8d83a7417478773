#pragma once
#include "apps/gpudiag/commands/command.hpp"
#include "apps/gpudiag/commands/merge/reading.hpp"

namespace gpudiag::merge {

Command command();

/// Gives the record a result for each GPU, each repeated command and each thing that could not be
/// read, and a conclusion.
void merge_into(Record& record, const Request& request);

}  // namespace gpudiag::merge
