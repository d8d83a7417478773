#include "lib/watch/report.hpp"

#include <fmt/format.h>

#include "lib/base/text.hpp"
#include "lib/watch/policy.hpp"
#include "lib/watch/ranking.hpp"
#include "lib/watch/step_table.hpp"
#include "lib/watch/words/coverage.hpp"
#include "lib/watch/words/words.hpp"

namespace gpudiag::watch {

std::vector<Ignored> parse_ignored(std::string_view list) {
    std::vector<Ignored> ignored;
    for (const std::string_view item : split(list, ',')) {
        const std::string_view name = item.substr(0, item.find(':'));
        const std::optional<Cause> cause = from_name<Cause>(name);
        if (!cause) {
            throw UsageError(fmt::format("'{}' is no cause, such as non-finite or race", name));
        }
        ignored.push_back(
            {*cause, std::string(item.substr(std::min(item.size(), name.size() + 1)))});
    }
    return ignored;
}

bool is_ignored(const Issue& issue, const std::vector<Ignored>& ignored) {
    const Assessment assessment = assess(issue);
    const auto applies = [&](const Ignored& rule) {
        if (rule.cause != assessment.cause || rule.name.empty()) {
            return rule.cause == assessment.cause;
        }
        const Where where = word(issue).finding.where;
        return rule.name == where.kernel || rule.name == where.function ||
               rule.name == where.module_name || rule.name == where.operator_name ||
               rule.name == where.file || rule.name == fmt::format("{}:{}", where.file, where.line);
    };
    return (assessment.verdict == Verdict::warn || assessment.verdict == Verdict::fail) &&
           std::ranges::any_of(ignored, applies);
}

Result report(std::vector<Issue> issues, const std::vector<Ignored>& ignored, const Observed& first,
              Circumstances circumstances) {
    Result result{.device = first.device.value_or(DeviceId{}),
                  .verdict = Verdict::pass,
                  .summary = "no mistake was seen in " + work_text(first.counts)};
    std::vector<Detail> remarks;
    // First, so that what an ignored issue would explain is still reported.
    const std::size_t ignored_count = std::erase_if(issues, [&](const Issue& issue) {
        const bool is_silenced = is_ignored(issue, ignored);
        if (is_silenced) {
            remarks.push_back(note(fmt::format("Ignored, as asked: {} ({}).", word(issue).summary,
                                               name_of(assess(issue).cause))));
        }
        return is_silenced;
    });
    issues = in_order(std::move(issues));
    const bool has_only_given_up = std::ranges::all_of(issues, [](const Issue& issue) {
        const auto* const program = std::get_if<facts::ProgramFailed>(&issue.facts);
        return program != nullptr ? !program->has_crashed : assess(issue).verdict == Verdict::pass;
    });
    for (const Issue& issue : issues) {
        const Verdict verdict = assess(issue).verdict;
        const Wording wording = word(issue);
        if (verdict > result.verdict) {
            result.verdict = verdict;
            result.summary = wording.summary;
        }
        const Cause cause = wording.finding.cause;
        if (verdict == Verdict::pass &&
            (cause == Cause::rounding || cause == Cause::reduced_precision)) {
            // A program that fails its own test of the results may only have too tight a tolerance.
            if (has_only_given_up && !result.has_finding(cause)) {
                result.findings.push_back(wording.finding);
            }
        } else if (verdict == Verdict::pass) {
            const bool is_outcome = issue.effect == Effect::none ||
                                    std::holds_alternative<facts::RunsAgree>(issue.facts) ||
                                    std::holds_alternative<python::Remark>(issue.facts);
            remarks.push_back({.content = Text{wording.finding.evidence},
                               .verbose = !is_outcome || !result.is_right()});
        } else if (std::ranges::count(result.findings, wording.finding) == 0) {
            result.findings.push_back(wording.finding);
            result.mismatches += verdict >= Verdict::fail ? 1 : 0;
        }
    }
    if (first.counts.calls > 0) {
        describe_coverage(first, result);
        describe_replays(first.replays, result);
        std::ranges::move(remarks, std::back_inserter(result.details));
        result.details.push_back(fingerprint_table(first.fingerprints));
    }
    if (circumstances.has_children_left) {
        result.details.push_back(note("It left processes running, which are watched no further."));
    }
    if (result.verdict == Verdict::pass) {
        result.details.push_back(
            unseen_mistakes(first, circumstances.was_repeated, circumstances.had_trials));
    }
    if (const std::uint64_t hash = first.fingerprints.totals.downloads_with_addresses; hash != 0) {
        result.fingerprint = {fmt::format("{:016x}", hash)};
    }
    if (!ignored.empty()) {
        result.measure("ignored_findings", ignored_count);
    }
    return result;
}

}  // namespace gpudiag::watch
