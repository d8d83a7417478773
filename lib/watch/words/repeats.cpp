#include "lib/watch/words/writer.hpp"

namespace gpudiag::watch {
namespace {

std::string by_how_much(const Distance& distance) {
    if (distance.size == DifferenceSize::order_only) {
        return "the same values in another order";
    }
    if (distance.share == 0) {
        return distance.size == DifferenceSize::large ? "other values"
                                                      : "values that differ in their last bits";
    }
    return fmt::format("values that differ by about {} of the data's size", brief(distance.share));
}

Sentences other_inputs(const std::string& evidence) {
    return {"the runs had different inputs, so their results differ",
            evidence + " So the runs say nothing about a race.",
            "fix the program's random seeds, and anything else that it takes from the clock",
            {},
            Suspect::input};
}

Sentences varying(const facts::RunsDiffer& runs, const std::string& evidence) {
    const bool is_small = runs.distance.size != DifferenceSize::large;
    const bool is_magnified = is_small && runs.on_host == DifferenceSize::large;
    return {is_small && !is_magnified && runs.step ? "the results change a little from run to run"
                                                   : "the results change from run to run",
            evidence + (is_magnified ? " Later steps magnify it." : "")};
}

Sentences unexplained(const facts::RunsDiffer& runs, const std::string& seen) {
    if (runs.distance.size != DifferenceSize::large) {
        return varying(runs,
                       seen + " Sums that blocks hand to each other in another order do that.");
    }
    if (runs.on_host != DifferenceSize::large) {
        return varying(runs, seen +
                                 " That may be scratch memory, since no download differs by more "
                                 "than rounding or order.");
    }
    return {
        "a kernel gives different results on equal inputs",
        seen + " That is too much for rounding. " +
            (runs.is_sole_source
                 ? "It has no atomics and reads no clock. A faulty card can do it too, but nearly "
                   "always threads write one place at once, or read it before another has written "
                   "it."
                 : "A race is the likely cause, but unset memory, atomics or an input that gpudiag "
                   "cannot see are not ruled out.")};
}

Sentences difference_at(const facts::RunsDiffer& runs, const std::string& step) {
    using enum facts::RunsDiffer::Reason;
    const std::string seen =
        fmt::format("The runs first differ at {}, which gave {}", step, by_how_much(runs.distance));
    switch (runs.reason) {
        case upload:
            return other_inputs("They first differ at " + step + ", which sent other values.");
        case other_calls:
            return {"the runs made different calls, so their results differ",
                    "They first differ at " + step + ". So the runs say nothing about a race.",
                    "fix the program's random seeds, and turn off autotuning, such as "
                    "cudnn.benchmark, which picks kernels by their timing",
                    {},
                    Suspect::input};
        case arguments:
            return other_inputs(
                "They first differ at " + step +
                ", which was given other arguments, or a struct with other padding.");
        case atomics:
            return varying(runs, seen + " on equal inputs. It uses atomics, whose order changes.");
        case clock: {
            Sentences said = varying(runs, seen + ". It reads the clock, or the number of its SM.");
            said.advice = "leave what it measures out when you compare runs";
            return said;
        }
        case unseen_input:
            return varying(runs, seen +
                                     ". It uses memory that gpudiag cannot see, or that another "
                                     "stream uses meanwhile, so its inputs may have differed.");
        case unplaced:
            return varying(runs, seen +
                                     ". No scanned launch differs, so it comes from memory that "
                                     "was not scanned.");
        case unset_input:
        case unset_memory:
            return {
                "a result depends on memory that nothing had set",
                fmt::format("The result of {}, changes with what gpudiag fills new memory with. "
                            "It was given buffer {} before all of that was set.",
                            step, runs.unset_buffer),
                runs.reason == unset_input
                    ? "copy the input to the GPU before the launch, with cudaMemcpyHostToDevice"
                    : ""};
        default: return watch::unexplained(runs, seen + " on equal inputs.");
    }
}

}  // namespace

Sentences Writer::operator()(const facts::RunsDiffer& runs) const {
    if (!runs.step) {
        return runs.reason == facts::RunsDiffer::Reason::upload
                   ? other_inputs("Their uploads differ.")
                   : varying(runs,
                             "They differ only after more steps than gpudiag keeps, so where "
                             "and by how much is not known.");
    }
    const StepFingerprint& step = *runs.step;
    const std::string kernel = step.kernel != nullptr ? step.kernel->signature.name : "";
    const char* const copy = step.kind == StepFingerprint::Kind::upload ? "upload" : "download";
    Sentences said = difference_at(
        runs,
        fmt::format("{} {}, {}", step.kernel != nullptr ? "launch" : copy, with_commas(runs.number),
                    step.kernel != nullptr ? kernel_name(kernel, step.call) : name(step.call)));
    said.where = where(step.call, runs.unset_buffer, kernel);
    return said;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): a visitor's cannot be.
Sentences Writer::operator()(const facts::RunsAgree& runs) const {
    if (!runs.has_downloads) {
        return {"",
                fmt::format("All {} runs left the same bits after every scanned launch, but for "
                            "addresses and unset memory.",
                            runs.runs)};
    }
    return {"", fmt::format("All {} runs downloaded the same bits{}.", runs.runs,
                            runs.launches_differ
                                ? ", though some memory that stayed on the GPU differed"
                                : "")};
}

}  // namespace gpudiag::watch
