#include "tests/support/rig.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <iostream>

#include "apps/gpudiag/cli/command_line.hpp"
#include "checks/registry.hpp"
#include "checks/selftest/selftest.hpp"
#include "kernels/base/text.hpp"
#include "kernels/runtime/gpus.hpp"
#include "tests/support/catch.hpp"

namespace gpudiag::test {

std::vector<Result> Rig::run(const std::string& command) {
    const auto words = split(command, ' ');
    const auto jobs = std::get<Invocation>(
                          parse_command_line(std::vector<std::string>(words.begin(), words.end())))
                          .jobs;
    if (!station_) {
        station_ = std::make_unique<Station>(selector_, available_on_host(), jobs, progress_);
    }
    std::vector<Result> results;
    results.reserve(jobs.size());
    for (const Job& job : jobs) {
        results.push_back(station_->run(job));
    }
    progress_.stages.clear();
    return results;
}

Result Rig::run_one(const std::string& command) {
    const auto results = run(command);
    REQUIRE(results.size() == 1);
    return results.front();
}

void Rig::expect_pass(const std::string& command) {
    for (const Result& result : run(command)) {
        INFO(describe(result));
        // An older card lacks some types, and nothing else may be skipped.
        if (result.verdict != Verdict::skip || !result.summary.starts_with("this card has no")) {
            CHECK(result.verdict == Verdict::pass);
            CHECK(result.compared > 0);
        }
    }
}

void Rig::expect_caught(const std::string& command, const std::string& fault, Cause cause) {
    INFO(command << " --inject " << fault);
    std::size_t caught = 0;
    for (const Result& result : run(fmt::format("{} --inject {}", command, fault))) {
        if (result.verdict != Verdict::skip) {
            INFO(describe(result));
            const Verdict unless_refused =
                cause == Cause::idle_slowdown ? Verdict::warn : Verdict::fail;
            CHECK(result.verdict ==
                  (cause == Cause::launch_rejected ? Verdict::error : unless_refused));
            CHECK((!result.findings.empty() && result.findings.front().cause == cause));
            ++caught;
        }
    }
    CHECK(caught > 0);
}

void Rig::expect_all_caught(const std::string& command) {
    for (const FaultKind fault : find_check(split(command, ' ').front()).faults) {
        if (fault != FaultKind::hang && fault != FaultKind::crash) {
            expect_caught(command, std::string(name_of(fault)), selftest::cause_of(fault));
        }
    }
}

void require_gpu() {
    try {
        list_gpus();
    } catch (const Error& error) {
        if (std::getenv("GPUDIAG_REQUIRE_GPU") != nullptr) {
            FAIL(error.what());
        }
        std::cout << "skipped for lack of a GPU: " << error.problem().summary
                  << std::endl;  // NOLINT(performance-avoid-endl)
        std::_Exit(77);          // What test drivers take for a skip.
    }
}

std::string describe(const Result& result) {
    std::string text =
        fmt::format("{}\n{}: {}", result.reproduce, name_of(result.verdict), result.summary);
    for (const Finding& finding : result.findings) {
        text += fmt::format("\n{}: {}", name_of(finding.cause), finding.evidence);
    }
    return text;
}

}  // namespace gpudiag::test
