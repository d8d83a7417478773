#include "apps/gpudiag/run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "apps/gpudiag/build_facts.hpp"
#include "apps/gpudiag/cli/command_line.hpp"
#include "apps/gpudiag/delivery.hpp"
#include "apps/gpudiag/posix/process.hpp"
#include "apps/gpudiag/posix/system.hpp"
#include "apps/gpudiag/render/phrases.hpp"
#include "apps/gpudiag/render/status_line.hpp"
#include "apps/gpudiag/supervisor/supervisor.hpp"
#include "checks/core/serialise.hpp"
#include "checks/report/headcount.hpp"

namespace gpudiag {
namespace {

constexpr int could_not_judge = 2;

/// Fills in the record, and returns the signal that cut the work short.
std::optional<int> run_jobs(const Invocation& invocation, Record& record) {
    StatusLine status(invocation.verbosity != Verbosity::quiet);
    Outcome outcome = supervise(invocation.jobs, invocation.devices,
                                [&](std::span<const Status> statuses) { status.show(statuses); });

    record.environment = describe_system();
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
        report::expect_gpus(*invocation.expected_gpus, outcome.by_device.size(), record);
    }
    return outcome.interruption;
}

int carry_out(const Invocation& invocation) {
    const Stopwatch stopwatch;
    Record record{
        .version = program_version(), .started = time_now(), .command = invocation.command};
    std::optional<int> interruption;
    if (invocation.merging) {
        merge::merge_into(record, *invocation.merging);
    } else {
        interruption = run_jobs(invocation, record);
    }
    record.verdict = worst_verdict(record.results);
    record.seconds = stopwatch.elapsed();

    // Every format is drawn from the record as a reader of its JSON would get it.
    const Record shown =
        parse_record(json_line(invocation.identify ? record : redacted(record, own_identity())));
    const bool delivered = deliver(shown, record.results, invocation);
    if (interruption) {
        die_by(*interruption);
    }
    const int code = exit_code(record.verdict, invocation.strict);
    return code == 0 && !delivered ? could_not_judge : code;
}

}  // namespace

int run(std::span<const std::string> arguments) {
    try {
        const auto parsed = parse_command_line(arguments);
        if (const auto* reply = std::get_if<Reply>(&parsed)) {
            return print(reply->text) ? 0 : could_not_judge;
        }
        return carry_out(std::get<Invocation>(parsed));
    } catch (const std::exception& error) {
        complain(error.what());
        return could_not_judge;
    }
}

}  // namespace gpudiag
