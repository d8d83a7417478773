#pragma once

#include <vector>

#include "checks/core/context.hpp"
#include "checks/files/npy_writer.hpp"

namespace gpudiag {

/// Does what `--save` asks for a failed case, and notes in the result where the arrays went.
/// If they cannot be written the note says so, and the verdict stands.
void keep_arrays(Context& context, Result& result, const std::vector<ArrayToSave>& arrays);

}  // namespace gpudiag
