#include "apps/gpudiag/commands/report/conclusion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

#include "lib/base/text.hpp"

namespace gpudiag::report {
namespace {

using Results = std::span<const Result>;
using Test = std::function<bool(const Result&)>;

std::vector<std::string> checks_where(Results results, const Test& holds) {
    std::vector<std::string> names;
    for (const Result& result : results) {
        if (holds(result) && std::ranges::count(names, result.check) == 0) {
            names.push_back(result.check);
        }
    }
    return names;
}

std::string verdict_paragraph(Results results) {
    const Result& worst = *std::ranges::max_element(results, {}, &Result::verdict);
    const std::string where = list_of(checks_where(
        results, [&](const Result& result) { return result.verdict == worst.verdict; }));
    const std::string cause =
        worst.findings.empty() ? "unknown" : std::string(name_of(worst.findings.front().cause));
    std::size_t compared = 0;
    for (const Result& result : results) {
        compared += result.compared;
    }
    switch (worst.verdict) {
        case Verdict::skip: return "No check could run.";
        case Verdict::pass:
            return fmt::format(
                "No fault was found in {}, which compared {}. That clears these workloads, and "
                "does not prove the GPU healthy.",
                count_of(checks_where(results, &Result::is_right).size(), "check"),
                count_of(compared, "value"));
        case Verdict::warn:
            return fmt::format("No result was wrong, but there is something to know from {} ({}).",
                               where, cause);
        case Verdict::error:
            return compared == 0
                       ? fmt::format("Nothing could be checked: {} ({}).", worst.summary, cause)
                       : fmt::format("No result was wrong, but {} could not be judged: {} ({}).",
                                     where, worst.summary, cause);
        default:
            return fmt::format(
                "{} {}. The likeliest cause is {}.",
                list_of(checks_where(
                    results, [](const Result& result) { return result.verdict >= Verdict::fail; })),
                worst.verdict == Verdict::hang ? "hung or failed" : "failed", cause);
    }
}

/// A sentence for each reason, with its remedy.
std::string skips_paragraph(Results results) {
    std::map<std::string, const Result*> reasons;
    for (const Result& result : results) {
        if (result.skip_reason) {
            reasons.emplace(*result.skip_reason, &result);
        }
    }
    std::string text;
    for (const auto& [reason, first] : reasons) {
        std::vector<std::string> names = checks_where(
            results, [&](const Result& result) { return result.skip_reason == reason; });
        for (std::string& name : names) {
            const bool in_part = std::ranges::any_of(results, [&](const Result& result) {
                return result.check == name && result.verdict != Verdict::skip;
            });
            name.insert(0, in_part ? "part of " : "");
        }
        text += fmt::format("{}Left out, since {}: {}.", text.empty() ? "" : " ", reason,
                            list_of(names));
        text += first->findings.empty()
                    ? ""
                    : fmt::format(" To run {}, {}.", names.size() > 1 ? "them" : "it",
                                  first->findings.front().advice);
    }
    return text;
}

}  // namespace

std::vector<std::string> conclusion_of(Results results) {
    std::vector<std::string> paragraphs{verdict_paragraph(results), skips_paragraph(results)};
    std::erase(paragraphs, "");
    return paragraphs;
}

}  // namespace gpudiag::report
