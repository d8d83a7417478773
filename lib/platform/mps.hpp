#pragma once

namespace gpudiag {

/// Killing a client of an MPS server while it has work on the GPU can spoil the server for its
/// other clients. NVIDIA's procedure is to have the server end that work first, which this does if
/// the process is such a client. It takes a few seconds at most.
void end_work_under_mps(int process);

}  // namespace gpudiag
