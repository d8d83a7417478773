#include "apps/gpudiag/commands/gpu_count.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.hpp"
#include "lib/platform/conventions.hpp"

namespace gpudiag {

namespace {

std::optional<std::size_t> count_in(const Record& record, const char* key) {
    return record.environment.contains(key) ? to_number<std::size_t>(record.environment.at(key))
                                            : std::nullopt;
}

}  // namespace

void report_unchecked_gpus(std::size_t devices, Record& record) {
    const std::size_t seen = count_in(record, "gpus").value_or(0);
    if (const auto with_mig = count_in(record, "gpus_with_mig"); with_mig > seen) {
        record.conclusion.push_back(
            fmt::format("CUDA shows one process only {} of the {} GPUs and MIG instances. To check "
                        "another, name its UUID in CUDA_VISIBLE_DEVICES.",
                        seen, *with_mig));
    }
    if (seen <= devices) {
        return;
    }
    Result result = result_of(
        {.cause = Cause::device_busy,
         .summary = fmt::format("only {} of {} was checked", devices, count_of(seen, "GPU")),
         .evidence =
             "CUDA could not list the GPUs when it was first asked, and could a moment later.",
         .advice = "run again"});
    result.check = result.case_name = "all-gpus";
    result.title = "the number of GPUs";
    result.reproduce = record.command;
    record.conclusion.insert(record.conclusion.begin(), "Not every GPU was checked.");
    record.results.push_back(std::move(result));
}

void expect_gpus(std::size_t expected, std::size_t devices, Record& record) {
    const auto counted = [&](const char* key) { return count_in(record, key); };
    const bool on_cpu = std::ranges::none_of(record.results, [](const Result& result) {
        return result.device.kind == DeviceKind::cuda;
    });
    const std::size_t seen =
        on_cpu ? devices : std::max(counted("gpus"), counted("gpus_with_mig")).value_or(0);
    // A driver that is too busy to list its GPUs has not lost any.
    const bool uncounted = !on_cpu && !counted("gpus") &&
                           std::ranges::any_of(record.results, [](const Result& result) {
                               return result.has_finding(Cause::device_busy) ||
                                      result.has_finding(Cause::out_of_memory);
                           });
    if (seen >= expected || uncounted) {
        return;
    }
    const std::optional<std::size_t> on_bus = counted("gpus_on_bus");
    Result result{
        .check = "expect-gpus",
        .case_name = "expect-gpus",
        .title = "the number of GPUs",
        .device = on_cpu ? record.results.front().device : DeviceId{},
        .verdict = Verdict::fail,
        .summary = fmt::format("{} of {} can be used", seen, count_of(expected, "expected GPU")),
        .findings = {{.cause = Cause::no_device,
                      .suspect = on_bus && *on_bus < expected ? Suspect::hardware : Suspect::setup,
                      .evidence = fmt::format(
                          "{} found{}.",
                          count_of(seen, on_cpu ? "CPU back end" : "GPU") +
                              (seen == 1 ? " was" : " were"),
                          on_bus ? fmt::format(" by CUDA, and {} on the PCI bus", *on_bus) : ""),
                      .advice = conventions::advice::gpu_missing}},
        .reproduce = record.command};
    result.measure("gpus", seen);
    record.results.push_back(std::move(result));
    record.conclusion.insert(record.conclusion.begin(),
                             fmt::format("A GPU is missing: {}.", record.results.back().summary));
}

}  // namespace gpudiag
