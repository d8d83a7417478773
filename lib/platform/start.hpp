#pragma once

namespace gpudiag {

/// The first call of every program, before it starts threads. It keeps OpenBLAS to the thread that
/// calls it, and has the standard streams carry UTF-8 unchanged.
void prepare_process();

}  // namespace gpudiag
