#include "lib/platform/mps.hpp"

namespace gpudiag {

void end_work_under_mps(int /*process*/) {
    // NVIDIA makes MPS for Linux alone, so no process here is a client.
}

}  // namespace gpudiag
