#include <fmt/format.h>

#include <sstream>

#include "lib/watch/investigation.hpp"
#include "lib/watch/step_table.hpp"
#include "tests/support/catch.hpp"

namespace gpudiag::test {
namespace {

constexpr const char* started = R"({"event": "started", "versions": {"pytorch": "2.11.0"}})";

std::string place(std::string_view name) {
    return fmt::format(R"({{"file": "train.py", "line": 12, "function": "forward", "step": 8, )"
                       R"("module": "layers.2.up", "operator": "{}", "node": "", "rank": "1"}})",
                       name);
}

std::string overflow(std::string_view outcome) {
    return fmt::format(R"({{"event": "non_finite", "reason": "overflow", "place": {0}, )"
                       R"("type": "float16", "size": 64, "count": 2, "has_nan": false, )"
                       R"("inputs": [["-inf", "3.5"]], "outcome": "{1}", "reached_at": {0}}})",
                       place("aten.mul"), outcome);
}

std::string wrong_attention(bool repeats) {
    return fmt::format(R"({{"event": "wrong", "place": {}, "type": "bfloat16", "size": 64, )"
                       R"("count": 64, "output": 0, "index": [0, 1], "actual": "nan", )"
                       R"("exact": "0.001", "repeats": {}, "saved": ""}})",
                       place("aten._scaled_dot_product_cudnn_attention_backward"), repeats);
}

std::string convolution_in_tf32(double error) {
    return fmt::format(
        R"({{"event": "judged", "place": {}, "precision": "tf32", "error": {}, "is_on_gpu": true}})",
        place("aten.convolution"), error);
}

/// It has done some work on the GPU.
watch::Run run_with(const std::string& journal, bool is_success) {
    watch::Run run{.exit = ExitStatus{}};
    run.exit->is_success = is_success;
    run.exit->how = is_success ? "exited with status 0" : "exited with status 1";
    run.observed.counts = {.calls = 9, .launches = 3, .downloads = 1};
    std::istringstream lines(fmt::format("{}\n{}", started, journal));
    run.journal.read(lines);
    return run;
}

Result thorough_result(const std::string& journal, bool is_success = true) {
    watch::Investigation investigation({.runs = 2, .wants_trials = true});
    while (investigation.next()) {
        investigation.add(run_with("", is_success));
    }
    REQUIRE(investigation.wants_operators());
    investigation.add_operators(run_with(journal, is_success));
    return investigation.result();
}

}  // namespace

TEST_CASE("an overflow that reaches a result is a warning with its line, module, step and rank") {
    const Result result = thorough_result(overflow("number") + "\n{\"event\": \"cut sh");
    CHECK(result.verdict == Verdict::warn);
    REQUIRE(result.findings.size() == 1);
    CHECK(result.findings.front().cause == Cause::overflow);
    CHECK(result.findings.front().where == Where{.file = "train.py",
                                                 .line = 12,
                                                 .function = "forward",
                                                 .module_name = "layers.2.up",
                                                 .operator_name = "aten.mul",
                                                 .step = 8});
    CHECK_THAT(result.summary, has("rank 1"));
}

TEST_CASE("a NaN explains a program's failure only if the program raised when it met it") {
    const Result raised = thorough_result(overflow("number") + "\n" + overflow("exception"), false);
    CHECK(raised.verdict == Verdict::fail);
    REQUIRE(raised.findings.size() == 1);
    CHECK(raised.findings.front().cause == Cause::overflow);
    CHECK(thorough_result(overflow("number"), false).findings.front().cause ==
          Cause::program_failed);
    CHECK(thorough_result(overflow("exception"), true).verdict == Verdict::warn);
}

TEST_CASE("an operator that is wrong twice is the library's fault, and once is a warning") {
    const Result twice = thorough_result(wrong_attention(true));
    CHECK(twice.verdict == Verdict::fail);
    CHECK(twice.findings.front().suspect == Suspect::library);
    CHECK_THAT(twice.findings.front().advice, has("enable_cudnn_sdp(False)"));
    const Result once = thorough_result(wrong_attention(false));
    CHECK(once.verdict == Verdict::warn);
    CHECK(once.findings.front().suspect == Suspect::unknown);
}

TEST_CASE("TF32 is named in a pass where its errors show, and not where it was only allowed") {
    const Result used = thorough_result(convolution_in_tf32(3e-4));
    CHECK(used.verdict == Verdict::pass);
    CHECK(used.has_finding(Cause::reduced_precision));
    CHECK(thorough_result(convolution_in_tf32(2e-7)).findings.empty());
}

TEST_CASE("a plain run names the line of the exception that ended it, and makes no further run") {
    watch::Investigation investigation({});
    investigation.add(run_with(
        fmt::format(R"({{"event": "raised", "type": "KeyError", "place": {}}})", place("")),
        false));
    CHECK(!investigation.wants_operators());
    const Finding finding = investigation.result().findings.front();
    CHECK(finding.cause == Cause::program_failed);
    CHECK(finding.where.line == 12);
    CHECK_THAT(finding.evidence, has("KeyError"));
}

TEST_CASE("a pass of repeated runs says that the values of tensors were not followed") {
    const auto note_after = [](std::size_t runs) {
        watch::Investigation investigation({.runs = runs});
        while (investigation.next()) {
            investigation.add(run_with("", true));
        }
        return std::get<Text>(investigation.result().details.back().content).text;
    };
    CHECK_THAT(note_after(3), has("only for the order of streams"));
    CHECK_THAT(note_after(1), !has("only for the order of streams"));
}

TEST_CASE("two records name the first operator that differs on equal inputs") {
    const auto result_with = [](std::string_view second, std::string_view third) {
        const auto call = [](std::string_view name, std::string_view in, std::string_view out) {
            return fmt::format(R"({{"event": "judged", "place": {}, "precision": "float32", )"
                               R"("error": 0, "is_on_gpu": true, "inputs": "{}", "outputs": "{}"}})"
                               "\n",
                               place(name), in, out);
        };
        return thorough_result(call("aten.add", "a", "b") + call("aten.mm", "b", second) +
                               call("aten.sum", second, third));
    };
    CHECK(!watch::first_different_step(result_with("c", "d"), result_with("c", "d")));
    CHECK_THAT(watch::first_different_step(result_with("c", "d"), result_with("e", "f")).value(),
               has("aten.mm at train.py:12"));
}

}  // namespace gpudiag::test
