// run_lines DEVICE: runs each line of standard input as a gpudiag command, all in one CUDA context,
// and prints the results of each as one line of JSON. It is what scripts/calibrate drives.

#include <iostream>
#include <optional>

#include "apps/gpudiag/cli/command_line.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/job_runner.hpp"
#include "lib/platform/host.hpp"
#include "lib/platform/start.hpp"
#include "lib/record/serialise.hpp"

namespace {

using namespace gpudiag;

class NoProgress final : public Progress {
public:
    void entered(const Stage& /*stage*/) override {}
    void opened(const DeviceId& /*device*/) override {}
    void learned(const Environment& /*facts*/) override {}
};

void run_lines(const std::string& device) {
    NoProgress progress;
    std::optional<JobRunner> runner;
    for (std::string line; std::getline(std::cin, line);) {
        const auto words = split(line, ' ');
        const auto jobs = std::get<Invocation>(parse_command_line(std::vector<std::string>(
                                                   words.begin(), words.end())))
                              .jobs;
        if (!runner) {
            runner.emplace(device, available_on_host(), jobs, progress);
        }
        Record record{.command = line};
        for (const Job& job : jobs) {
            record.results.push_back(runner->run(job));
        }
        record.verdict = worst_verdict(record.results);
        std::cout << json_line(record) << '\n' << std::flush;
    }
}

}  // namespace

int main(int argc, char** argv) {
    prepare_process();
    try {
        run_lines(argc > 1 ? argv[1] : "0");
        return 0;
    } catch (const std::exception& error) {
        std::cerr << "run_lines: " << error.what() << '\n';
        return 2;
    }
}
