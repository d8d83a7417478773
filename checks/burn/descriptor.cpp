#include "checks/burn/descriptor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "checks/burn/run.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/memory_share.hpp"
#include "lib/harness/user_files.hpp"
#include "lib/verify/matmul/operands.hpp"

namespace gpudiag::burn {

namespace {

std::vector<std::string> type_choices() {
    std::vector<std::string> choices = words_for(matmul::operand_types);
    choices.insert(choices.begin(), "all");
    return choices;
}

std::string title(const Params& params) {
    const std::string type = params.text("dtype");
    return fmt::format("{} for {}{}", type == "all" ? "all types" : type,
                       duration_text(params.duration("duration")),
                       params.flag("pulse") ? ", in pulses" : "");
}

std::vector<Case> cases(const Params& params) {
    return {{.name = "burn", .params = params, .libraries = {Library::cublas}}};
}

/// Two phases' operand pools, and three copies of C when one is wrong. The device's share is sized
/// when it is known what is free.
Footprint footprint(const Params& /*params*/, std::size_t /*threads*/) {
    return {.host_bytes = 600e6};
}

/// While the card is still hot, the checks that can tell its parts apart.
std::vector<FollowUp> follow_up(const Case& done, const Result& result) {
    if (result.verdict != Verdict::fail) {
        return {};
    }

    Arguments same_size;
    if (done.params.given("size")) {
        same_size["size"] = done.params.text("size");
    }
    return {OtherCheck{.name = "sm-sweep"}, OtherCheck{.name = "memory", .arguments = same_size}};
}

std::vector<std::string> conclude(std::span<Result> results) {
    if (results.front().verdict != Verdict::fail || results.back().check == results.front().check) {
        return {};
    }
    const auto parts = results.subspan(1);
    if (const auto failed = std::ranges::find(parts, Verdict::fail, &Result::verdict);
        failed != parts.end()) {
        return {fmt::format("The products were wrong, and {} shows where: {}.", failed->check,
                            failed->summary)};
    }
    if (!std::ranges::all_of(parts, &Result::is_right)) {
        return {};
    }
    return {
        "The products were wrong, yet every multiprocessor and the memory are right on their "
        "own. Errors that come and go under load point to power, heat or clocks. If they are "
        "the same every time, gpudiag matmul tells the card from cuBLAS."};
}

}  // namespace

const Descriptor& descriptor() {
    using enum FaultKind;
    static const Descriptor burn{
        .name = "burn",
        .question = "Does the GPU stay right under full load?",
        .group = Group::hardware,
        .examples = {"gpudiag burn", "gpudiag burn --duration 1h --stop-on-error --plot burn.svg",
                     "gpudiag burn --dtype bf16 --pulse --device 0"},
        .parameters = {duration_parameter("duration", "60s", "How long to keep the load up"),
                       dtype_parameter(type_choices(), "The operands' type, or all in turn"),
                       size_parameter(),
                       flag_parameter("stop-on-error", "End at the first wrong product"),
                       flag_parameter("pulse",
                                      "Switch the load on and off, to try the power supply")},
        .faults = {bit_flip, dense_flip, nan, not_run, out_of_bounds, launch_rejected,
                   reduced_precision, intermittent, hang, crash},
        .default_device = "all",
        .selftest = {{"dtype", "fp32"}, {"duration", "20ms"}, {"size", "8MiB"}},
        .report = Arguments{{"duration", "4s"}, {"size", "25%"}},
        .needs_idle_gpu = true,
        .has_timeline = true,
        .title = title,
        .cases = cases,
        .footprint = footprint,
        .run = run,
        .follow_up = follow_up,
        .conclude = conclude,
    };
    return burn;
}

}  // namespace gpudiag::burn
