#include "checks/idle_latency/descriptor.hpp"

#include <fmt/format.h>

#include "checks/idle_latency/run.hpp"
#include "checks/idle_latency/summary.hpp"
#include "lib/base/text.hpp"

namespace gpudiag::idle_latency {
namespace {

/// Every cycle's timing is kept.
constexpr std::size_t most_cycles = 1'000'000;

Value parse_pauses(std::string_view list) {
    std::vector<double> pauses;
    for (const std::string_view pause : split(list, ',')) {
        pauses.push_back(parse_duration(pause).count());
    }
    return pauses;
}

std::vector<Parameter> parameters() {
    return {
        duration_parameter("interval", "5ms", "From the start of one cycle to the next"),
        count_parameter("cycles", "1000", "Cycles before the first pause, and after each",
                        {.most = most_cycles}),
        {.name = "idle",
         .placeholder = "DURATIONS",
         .help = "The pause; several, with commas, are tried in turn",
         .default_text = "5s",
         .parse = parse_pauses},
        count_parameter("rounds", "3", "Pauses of each length", {.most = 1000}),
        count_parameter("n", "5", "Values in each vector", {.most = std::size_t{1} << 24U}),
        choice_parameter("alloc", {"per-cycle", "once"}, "When GPU memory is allocated"),
        flag_parameter("hold", "Hold one other allocation throughout"),
        flag_parameter("keep-warm", "Run a cycle every 20 ms through the pauses"),
        flag_parameter("remedies",
                       "Measure as is and with each of the last three, and say which helps"),
        duration_parameter("max-latency", "", "Fail if p99 after the pauses is longer"),
    };
}

std::size_t all_cycles(const Params& params) {
    return params.count("cycles") *
           (1 + (params.count("rounds") * params.get<std::vector<double>>("idle").size()));
}

std::string title(const Params& params) {
    return fmt::format("{}, one every {}, pause {}", count_of(params.count("cycles"), "cycle"),
                       duration_text(params.duration("interval")),
                       params.get<std::vector<double>>("idle").size() == 1
                           ? duration_text(Seconds(params.get<std::vector<double>>("idle").front()))
                           : params.arguments().at("idle"));
}

std::vector<Case> cases(const Params& params) {
    params.excludes("remedies", {"alloc", "hold", "keep-warm"});
    if (all_cycles(params) > most_cycles) {
        throw UsageError(fmt::format("--cycles: that makes {} over all rounds, and {} is the limit",
                                     with_commas(all_cycles(params)), with_commas(most_cycles)));
    }
    const Params plain = params.without("remedies");
    if (!params.flag("remedies")) {
        return {{.name = "idle-latency", .params = plain, .fresh_worker = true}};
    }
    return {
        {.name = "as is", .params = plain, .fresh_worker = true},
        {.name = "allocating once", .params = plain.with("alloc", "once"), .fresh_worker = true},
        {.name = "holding memory", .params = plain.with("hold", "true"), .fresh_worker = true},
        {.name = "keeping warm", .params = plain.with("keep-warm", "true"), .fresh_worker = true}};
}

Footprint footprint(const Params& params, std::size_t /*threads*/) {
    const auto vector = static_cast<double>(params.count("n") * sizeof(float));
    return {.host_bytes = (7 * vector) + (600 * static_cast<double>(all_cycles(params))),
            .device_bytes = 3 * vector};
}

}  // namespace

const Descriptor& descriptor() {
    using enum FaultKind;
    static const Descriptor idle_latency{
        .name = "idle-latency",
        .question = "Is the GPU slower after a pause, in which phase, and what cures it?",
        .examples = {"gpudiag idle-latency --plot latency.svg",
                     "gpudiag idle-latency --idle 100ms,1s,10s --cycles 200",
                     "gpudiag idle-latency --remedies --cycles 300"},
        .parameters = parameters(),
        .faults = {bit_flip, nan, not_run, tail_unwritten, short_copy, out_of_bounds,
                   launch_rejected, intermittent, hang, crash, idle_slowdown},
        .selftest = {{"cycles", "60"}, {"interval", "1ms"}, {"idle", "20ms"}, {"n", "100"}},
        .report = Arguments{{"cycles", "100"}, {"idle", "1s"}, {"rounds", "2"}},
        .needs_idle_gpu = true,
        .has_timeline = true,
        .sizes = {"n"},
        .title = title,
        .cases = cases,
        .footprint = footprint,
        .run = run,
        .conclude = conclude,
    };
    return idle_latency;
}

}  // namespace gpudiag::idle_latency
