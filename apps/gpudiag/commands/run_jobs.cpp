#include "apps/gpudiag/commands/run_jobs.hpp"

#include "apps/gpudiag/build_facts.hpp"
#include "apps/gpudiag/commands/gpu_count.hpp"
#include "apps/gpudiag/commands/registry.hpp"
#include "apps/gpudiag/render/phrases.hpp"
#include "apps/gpudiag/render/status_line.hpp"
#include "apps/gpudiag/supervisor/supervisor.hpp"
#include "lib/monitor/cuda_variables.hpp"
#include "lib/platform/system.hpp"

namespace gpudiag {

std::optional<int> run_jobs(const Invocation& invocation, Record& record) {
    StatusLine status(invocation.verbosity != Verbosity::quiet);
    Outcome outcome = supervise(invocation.jobs, invocation.devices, find_check,
                                [&](std::span<const Status> statuses) { status.show(statuses); });

    record.environment = describe_system();
    record.environment.merge(cuda_variables());
    record.environment.merge(outcome.environment);
    record.environment.merge(build_facts());
    for (std::vector<Result>& results : outcome.by_device) {
        const std::string about =
            outcome.by_device.size() > 1 ? device_label(results.front().device) + ": " : "";
        if (invocation.conclude) {
            for (const std::string& paragraph : invocation.conclude(results)) {
                record.conclusion.push_back(about + paragraph);
            }
        }
        record.results.insert(record.results.end(), results.begin(), results.end());
    }
    if (invocation.expected_gpus && !outcome.interruption) {
        expect_gpus(*invocation.expected_gpus, outcome.by_device.size(), record);
    }
    return outcome.interruption;
}

}  // namespace gpudiag
