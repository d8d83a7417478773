#include <string>
#include <vector>

#include "apps/gpudiag/commands/registry.hpp"
#include "apps/gpudiag/commands/selftest/mistaken_programs.hpp"
#include "apps/gpudiag/dispatch.hpp"
#include "apps/gpudiag/supervisor/worker.hpp"
#include "lib/platform/process.hpp"
#include "lib/platform/start.hpp"

int main(int argc, char** argv) {
    gpudiag::prepare_process();
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.size() == 1 && arguments.front() == gpudiag::worker_argument) {
        gpudiag::run_worker(gpudiag::find_check);
    }
    if (gpudiag::selftest::run_as_mistaken_program(arguments)) {
        return 0;
    }
    return gpudiag::run(arguments);
}
