#include "checks/core/result.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace gpudiag {
namespace {

/// Only a failure in the middle of valid work may count against a card.
std::pair<Verdict, Suspect> weigh(Cause cause) {
    switch (cause) {
        case Cause::unsupported: return {Verdict::skip, Suspect::setup};
        case Cause::bad_input: return {Verdict::error, Suspect::input};
        case Cause::tail_unwritten:  // As a problem: a launch that was seen to be too small
                                     // beforehand.
        case Cause::launch_rejected: return {Verdict::error, Suspect::program};
        case Cause::ecc_errors: return {Verdict::fail, Suspect::hardware};
        case Cause::watchdog: return {Verdict::fail, Suspect::setup};
        case Cause::cuda_error:
        case Cause::crash: return {Verdict::fail, Suspect::unknown};
        case Cause::hang: return {Verdict::hang, Suspect::unknown};
        case Cause::interrupted:
        case Cause::unknown: return {Verdict::error, Suspect::unknown};
        default: return {Verdict::error, Suspect::setup};
    }
}

}  // namespace

std::optional<double> Result::metric(std::string_view name) const {
    const auto found = std::ranges::find(metrics, name, &Metric::name);
    return found != metrics.end() ? std::optional(found->value) : std::nullopt;
}

bool Result::has_finding(Cause cause) const {
    return std::ranges::find(findings, cause, &Finding::cause) != findings.end();
}

Verdict worst_verdict(std::span<const Result> results) {
    return results.empty() ? Verdict::error
                           : std::ranges::max_element(results, {}, &Result::verdict)->verdict;
}

int exit_code(Verdict verdict, bool strict) {
    switch (verdict) {
        case Verdict::pass: return 0;
        case Verdict::warn: return strict ? 1 : 0;
        case Verdict::fail:
        case Verdict::hang: return 1;
        default: return 2;
    }
}

Result result_of(const Problem& problem) {
    const auto [verdict, suspect] = weigh(problem.cause);
    return {
        .verdict = verdict,
        .summary = problem.summary,
        .findings = {{.cause = problem.cause,
                      .suspect = suspect,
                      .evidence = problem.status.empty() ? problem.evidence
                                                         : problem.evidence + " " + problem.status,
                      .advice = problem.advice}},
        .stage = problem.stage.empty() ? std::nullopt : std::optional(problem.stage)};
}

void excuse_slowness(Result& result, std::optional<unsigned> neighbours) {
    if (neighbours > 0U) {
        result.verdict = Verdict::error;
        result.findings = {
            {.cause = Cause::device_busy,
             .suspect = Suspect::setup,
             .evidence = fmt::format("The GPU is shared with other processes ({}), so the time "
                                     "that this took says nothing about the card.",
                                     *neighbours),
             .advice = "run again when the GPU is free"}};
    }
}

}  // namespace gpudiag
