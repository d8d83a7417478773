#pragma once

#include "apps/gpudiag/commands/command.hpp"

/// `gpudiag diff OLD NEW`
namespace gpudiag::diff {

Command command();

/// Gives the record a result for the set-up and for each case that changed, and a conclusion. What
/// got worse is a `fail`.
void diff_into(Record& record, const Record& before, const Record& after);

}  // namespace gpudiag::diff
