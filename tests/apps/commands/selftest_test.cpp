#include "apps/gpudiag/commands/selftest/selftest.hpp"

#include "apps/gpudiag/commands/registry.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/program.hpp"

namespace gpudiag::test {
namespace {

/// What a flawless run of the plan would give.
std::vector<Result> flawless_results() {
    std::vector<Result> results;
    for (const Job& job : selftest::plan({})) {
        Result result{.verdict = job.settings.fault ? Verdict::fail : Verdict::pass, .compared = 1};
        if (job.settings.fault) {
            result.findings = {{.cause = selftest::cause_of(job.settings.fault->kind)}};
        }
        results.push_back(with_job_details(result, job, {}, "0"));
    }
    return results;
}

Result& planted(std::vector<Result>& results, const std::string& fault) {
    return *std::ranges::find(results, std::optional(fault), &Result::injected);
}

}  // namespace

TEST_CASE("selftest catches and names every fault on the CPU back end", "[long]") {
    const ShellResult ran = shell("gpudiag selftest --device cpu --json");
    INFO(ran.out << ran.err);
    CHECK(ran.status == 0);
    const Record record = ran.record();
    CHECK(record.results.size() >= 8);
    for (const Result& result : record.results) {
        CHECK(result.metric("planted") ==
              static_cast<double>(find_check(result.case_name).faults.size()));
        CHECK(result.metric("named") == result.metric("planted"));
    }
}

TEST_CASE("selftest fails for a fault that is missed or misnamed, or a clean run that is accused") {
    std::vector<Result> results = flawless_results();
    CHECK(worst_verdict(selftest::grade(results)) == Verdict::pass);

    planted(results, "nan").verdict = Verdict::pass;
    planted(results, "short-copy").findings.front().cause = Cause::unknown;
    const Result graded = selftest::grade(results).front();
    CHECK(graded.verdict == Verdict::fail);
    CHECK(graded.metric("caught") == graded.metric("planted").value() - 1);
    CHECK(graded.metric("named") == graded.metric("planted").value() - 2);

    results = flawless_results();
    results.front().verdict = Verdict::fail;
    CHECK(contains(selftest::grade(results).front().summary, "with no fault planted"));
    results.front().verdict = Verdict::skip;
    CHECK(worst_verdict(selftest::grade(results)) == Verdict::error);
}

}  // namespace gpudiag::test
