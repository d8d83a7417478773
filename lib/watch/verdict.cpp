#include "lib/watch/verdict.hpp"

#include <fmt/format.h>

#include "lib/base/text.hpp"
#include "lib/watch/coverage.hpp"
#include "lib/watch/step_table.hpp"

namespace gpudiag::watch {
namespace {

bool has_failure(const std::vector<Issue>& issues) {
    return std::ranges::any_of(issues,
                               [](const Issue& issue) { return issue.verdict >= Verdict::fail; });
}

std::string how_it_ended(const Run& run) {
    return run.exit ? "The program " + run.exit->how : "The program was stopped";
}

/// Why this run cannot be judged, if it cannot.
std::optional<Issue> not_watched(const Run& run) {
    const Observed& observed = run.observed;
    const auto error = [](const char* summary, Cause cause, std::string evidence,
                          const char* advice) {
        return Issue{Verdict::error,
                     summary,
                     {.cause = cause,
                      .suspect = Suspect::setup,
                      .evidence = std::move(evidence),
                      .advice = advice}};
    };
    if (observed.limitations.contains(Limitation::no_cupti)) {
        return error("CUPTI was not found, so nothing was watched", Cause::library_missing,
                     "gpudiag watches a program through NVIDIA's libcupti, and found none that "
                     "works with this driver.",
                     "install the CUDA toolkit, or pip install nvidia-cuda-cupti "
                     "(nvidia-cuda-cupti-cu12 for CUDA 12); or name its folder with --cuda-libs");
    }
    if (observed.limitations.contains(Limitation::other_profiler)) {
        return error("another profiler is attached, so nothing was watched", Cause::device_busy,
                     "CUPTI serves one tool at a time, and the program already has one.",
                     "run it without Nsight, compute-sanitizer or torch.profiler");
    }
    if (observed.limitations.contains(Limitation::incomplete_trace)) {
        return error("only a part of the run was watched", Cause::inconclusive,
                     "The agent in the program ran out of memory, was kept waiting for too long, "
                     "or had its memory overwritten.",
                     "run again");
    }
    if (observed.counts.calls == 0) {
        return error(
            "no call to CUDA was seen", Cause::inconclusive,
            how_it_ended(run) +
                " without starting CUDA. It may not use a GPU, may have failed to find one, or may "
                "have started its work in a container or with a cleared environment.",
            "gpudiag info says whether CUDA starts here; inside a container, run gpudiag there "
            "too");
    }
    return std::nullopt;
}

Issue hang_of(const Run& run) {
    const Finding before_cuda{.cause = Cause::hang,
                              .evidence = "It has made no call to CUDA.",
                              .advice = "if it is only slow to start, raise --timeout"};
    const Finding after_cuda{
        .cause = Cause::hang,
        .evidence = "Every process that used CUDA has ended, and the rest waits on the host.",
        .advice = "look at what comes after them; if that is only slow, raise --timeout"};
    Issue issue = run.observed.hang.value_or(
        Issue{.finding = run.observed.counts.calls == 0 ? before_cuda : after_cuda});
    issue.verdict = Verdict::hang;
    issue.summary = fmt::format("the program made no progress in CUDA for {}, and was stopped",
                                duration_text(*run.timed_out_after));
    return issue;
}

Issue unexplained_exit(const Run& run) {
    const Counts& counts = run.observed.counts;
    if (run.observed.last_failure) {
        Issue issue = *run.observed.last_failure;
        issue.summary += ", and the program then " + run.exit->how;
        return issue;
    }
    const bool has_poison = counts.poisoned > 0;
    return {
        Verdict::fail,
        "the program " + run.exit->how,
        {.cause = Cause::program_failed,
         .evidence = fmt::format(
             "Nothing that gpudiag saw in its {} explains that. No launch or copy failed, no copy "
             "has a mistaken size, no guard zone was written{}.{}",
             work_text(counts), has_poison ? ", and no unwritten memory came back" : "",
             run.exit->has_crashed ? " A crash on the host often comes from using a device pointer "
                                     "there, or from a download into too small an array."
                                   : ""),
         .advice = run.exit->has_crashed
                       ? "run it in a debugger, or build it with -fsanitize=address"
                       : "read the program's own message; if it compares results, judge them with "
                         "--save DIR and gpudiag compare"}};
}

/// Why a run that ended well gave nothing to judge, if it did not.
std::optional<Issue> nothing_to_judge(const Observed& observed) {
    const Counts& counts = observed.counts;
    if (counts.launches + counts.uploads + counts.downloads == 0) {
        return Issue{Verdict::error,
                     "the program launched no kernel and copied nothing",
                     {.cause = Cause::inconclusive,
                      .evidence = fmt::format(
                          "It made {} to CUDA, and none of them did work that could be judged.",
                          count_of(counts.calls, "call")),
                      .advice = "give it the arguments that make it use the GPU"}};
    }
    const bool would_pass = std::ranges::all_of(
        observed.issues, [](const Issue& issue) { return issue.verdict == Verdict::pass; });
    if (observed.unfinished && counts.downloads == 0 && would_pass) {
        return Issue{
            Verdict::error,
            "the program ended before its kernels did, and no result came back",
            {.cause = Cause::inconclusive,
             .suspect = Suspect::program,
             .evidence = fmt::format(
                 "{} was never seen to finish. It may have failed, hung, or only needed more time.",
                 capitalised(*observed.unfinished)),
             .advice = "wait for it with cudaDeviceSynchronize(), and check what that returns"}};
    }
    return std::nullopt;
}

bool is_about_results(const Issue& issue) {
    using enum Cause;
    constexpr std::array causes{non_finite,     short_copy, never_downloaded,
                                tail_unwritten, boundary,   not_run};
    return issue.verdict == Verdict::warn &&
           (issue.is_suspicion || std::ranges::count(causes, issue.finding.cause) > 0);
}

/// All that one run shows by itself.
std::vector<Issue> issues_of(const Run& run) {
    std::vector<Issue> issues = run.observed.issues;
    const Counts& counts = run.observed.counts;
    if (run.was_interrupted) {
        issues.push_back({Verdict::error,
                          "the run was interrupted",
                          {.cause = Cause::interrupted,
                           .evidence = "A signal ended it after " + work_text(counts) + "."}});
    } else if (run.timed_out_after) {
        issues.push_back(hang_of(run));
    } else if (std::optional<Issue> error = not_watched(run)) {
        issues.push_back(*std::move(error));
    } else if (!run.exit->is_success && !has_failure(issues)) {
        Issue exit = unexplained_exit(run);
        std::erase_if(issues, [&](const Issue& issue) { return issue.finding == exit.finding; });
        // A program that checks its results ends like this on what a warning has traced.
        const auto warning = std::ranges::find_if(issues, is_about_results);
        if (warning != issues.end() && !run.exit->has_crashed) {
            warning->verdict = Verdict::fail;
            warning->summary += ", and the program then " + run.exit->how;
            warning->is_suspicion = false;
        } else {
            issues.push_back(std::move(exit));
        }
    } else if (std::optional<Issue> nothing = nothing_to_judge(run.observed);
               nothing && !has_failure(issues)) {
        issues.push_back(*std::move(nothing));
    }
    if (run.has_children_left) {
        issues.push_back(
            {Verdict::pass, "It left processes running, which are watched no further."});
    }
    return issues;
}

/// Adds what the runs show together, which settles what one of them left in doubt.
void add_comparison(std::vector<Issue>& issues, Issue comparison) {
    const auto suspicion = std::ranges::find_if(issues, &Issue::is_suspicion);
    if (comparison.verdict == Verdict::pass) {
        std::erase_if(issues, std::mem_fn(&Issue::is_suspicion));
    } else if (suspicion != issues.end() && comparison.finding.cause == Cause::unset_memory) {
        suspicion->verdict = Verdict::fail;
        suspicion->summary = comparison.summary;
        suspicion->finding.evidence +=
            " The result changes with what gpudiag fills new memory with.";
        suspicion->is_suspicion = false;
    }
    // A program that fails for no reason that one run shows may have found its own race.
    const bool is_explained = std::ranges::any_of(issues, [](const Issue& issue) {
        return issue.verdict >= Verdict::fail && issue.finding.cause != Cause::program_failed;
    });
    if (!is_explained) {
        issues.insert(issues.begin(), std::move(comparison));
    }
}

}  // namespace

void RunsJudge::add(Run run) {
    const bool is_first = runs_++ == 0;
    for (Issue& issue : issues_of(run)) {
        should_stop_ =
            should_stop_ || issue.verdict == Verdict::error || issue.verdict == Verdict::hang;
        // Later runs have the finite poison in turn, whose marks mean nothing by themselves.
        const bool is_known = std::ranges::any_of(issues_, [&](const Issue& known) {
            return known.finding.cause == issue.finding.cause;
        });
        if (is_first || (!is_known && !issue.may_be_consequence && issue.verdict > Verdict::pass)) {
            issue.summary += is_first ? "" : fmt::format(", in run {}", runs_);
            issues_.push_back(std::move(issue));
        }
    }
    Fingerprints fingerprints = std::move(run.observed.fingerprints);
    if (is_first) {
        fingerprints_ = {fingerprint_table(fingerprints)};
        downloads_hash_ = fingerprints.totals.downloads;
        first_ = std::move(run.observed);
    }
    if (!should_stop_) {
        repeats_.add(std::move(fingerprints));
    }
}

Result RunsJudge::result() const {
    std::vector<Issue> issues = issues_;
    if (std::optional<Issue> comparison = repeats_.judge()) {
        add_comparison(issues, *std::move(comparison));
    }
    Result result{.device = first_.device.value_or(DeviceId{}),
                  .verdict = Verdict::pass,
                  .summary = "no mistake was seen in " + work_text(first_.counts)};
    for (const Issue& issue : issues) {
        if (issue.verdict > result.verdict) {
            result.verdict = issue.verdict;
            result.summary = issue.summary;
        }
    }
    if (first_.counts.calls > 0) {
        describe_coverage(first_, result);
    }
    for (const Verdict verdict :
         {Verdict::hang, Verdict::fail, Verdict::error, Verdict::warn, Verdict::pass}) {
        for (const Issue& issue : issues) {
            if (issue.verdict == verdict && verdict == Verdict::pass) {
                result.details.push_back(
                    {.content = Text{issue.summary}, .verbose = !result.is_right()});
            } else if (issue.verdict == verdict) {
                result.findings.push_back(issue.finding);
                result.findings.back().evidence += issue.is_suspicion && runs_ == 1
                                                       ? " --repeat 3 shows whether that matters."
                                                       : "";
                result.mismatches += verdict >= Verdict::fail ? 1 : 0;
            }
        }
    }
    if (result.verdict == Verdict::pass) {
        result.details.push_back(unseen_mistakes(first_.counts, runs_ > 1));
    }
    if (first_.counts.calls > 0) {
        std::ranges::copy(fingerprints_, std::back_inserter(result.details));
    }
    if (downloads_hash_ != 0) {
        result.fingerprint = {fmt::format("{:016x}", downloads_hash_)};
    }
    result.measure("runs", runs_);
    return result;
}

}  // namespace gpudiag::watch
