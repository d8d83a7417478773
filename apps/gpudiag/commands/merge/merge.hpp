#pragma once
#include "apps/gpudiag/commands/command.hpp"
#include "apps/gpudiag/commands/record_files.hpp"

namespace gpudiag::merge {

Command command();

/// Gives the record a result for each GPU, each repeated command and each thing that could not be
/// read, and a conclusion.
void merge_into(Record& record, const record_files::Request& request);

}  // namespace gpudiag::merge
