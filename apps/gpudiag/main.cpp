#include <string>
#include <vector>

#include "apps/gpudiag/posix/blas_threads.hpp"
#include "apps/gpudiag/posix/process.hpp"
#include "apps/gpudiag/run.hpp"
#include "apps/gpudiag/supervisor/worker.hpp"

int main(int argc, char** argv) {
    gpudiag::take_back_cores();
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.size() == 1 && arguments.front() == gpudiag::worker_argument) {
        gpudiag::run_worker();
    }
    return gpudiag::run(arguments);
}
