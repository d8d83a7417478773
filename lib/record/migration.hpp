#pragma once

#include "lib/record/result.hpp"

namespace gpudiag {

/// Adds the fields that an earlier release had only in words, so that nothing else reads those.
/// It needs the details that describe the set-up, and changes nothing that the record has.
void migrate(Record& record);

}  // namespace gpudiag
