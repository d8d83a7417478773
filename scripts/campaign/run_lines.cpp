// run_lines DEVICE: runs each line of standard input as a gpudiag command, all in one CUDA context,
// and prints the results of each as one line of JSON. It is what scripts/calibrate drives.

#include <iostream>
#include <optional>

#include "apps/gpudiag/cli/command_line.hpp"
#include "apps/gpudiag/posix/blas_threads.hpp"
#include "checks/core/serialise.hpp"
#include "checks/core/station.hpp"
#include "kernels/base/host.hpp"
#include "kernels/base/text.hpp"

namespace {

using namespace gpudiag;

class Unwatched final : public Progress {
public:
    void entered(const Stage& /*stage*/) override {}
    void opened(const DeviceId& /*device*/) override {}
    void learned(const Environment& /*facts*/) override {}
};

void run_lines(const std::string& device) {
    Unwatched progress;
    std::optional<Station> station;
    for (std::string line; std::getline(std::cin, line);) {
        const auto words = split(line, ' ');
        const auto jobs = std::get<Invocation>(parse_command_line(std::vector<std::string>(
                                                   words.begin(), words.end())))
                              .jobs;
        if (!station) {
            station.emplace(device, available_on_host(), jobs, progress);
        }
        Record record{.command = line};
        for (const Job& job : jobs) {
            record.results.push_back(station->run(job));
        }
        record.verdict = worst_verdict(record.results);
        std::cout << json_line(record) << '\n' << std::flush;
    }
}

}  // namespace

int main(int argc, char** argv) {
    take_back_cores();
    try {
        run_lines(argc > 1 ? argv[1] : "0");
        return 0;
    } catch (const std::exception& error) {
        std::cerr << "run_lines: " << error.what() << '\n';
        return 2;
    }
}
