#pragma once

#include <vector>

#include "lib/arrays/npy_writer.hpp"
#include "lib/harness/context.hpp"

namespace gpudiag {

/// Does what `--save` asks for a failed case, and notes in the result where the arrays went.
/// If they cannot be written the note says so, and the verdict stands.
void save_arrays(Context& context, Result& result, const std::vector<ArrayToSave>& arrays);

/// For the end of a job: says so if `--save` was given, and the case failed without saving.
void note_if_nothing_saved(const Settings& settings, Result& result);

}  // namespace gpudiag
