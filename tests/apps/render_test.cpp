#include "apps/gpudiag/render/formats.hpp"
#include "apps/gpudiag/render/layout.hpp"
#include "apps/gpudiag/render/phrases.hpp"
#include "lib/base/text.hpp"
#include "lib/platform/shell.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/program.hpp"

namespace gpudiag::test {
namespace {

Record record_with(std::string summary) {
    return {.version = "1.2.3",
            .verdict = Verdict::fail,
            .environment = {{"os", "Linux 1"}, {"driver", "580.1"}},
            .results = {{.check = "matmul",
                         .case_name = "kernel fp32",
                         .title = "matmul 2×2×2 fp32, seed 1",
                         .device = {.index = 0, .name = "Card", .uuid = "GPU-1a2b3c4d"},
                         .verdict = Verdict::fail,
                         .summary = std::move(summary),
                         .findings = {{Cause::short_copy, Suspect::program, "The evidence.",
                                       "the advice"}},
                         .injected = "short-copy",
                         .reproduce = "gpudiag matmul --n 2"}},
            .seconds = Seconds(0.6)};
}

}  // namespace

TEST_CASE("a failure is told as verdict, cause, remedy and command") {
    CHECK(render(record_with("3 values are wrong"), Format::text) ==
          R"(gpudiag 1.2.3 · Linux 1 · driver 580.1
GPU 0  Card (1a2b3c4d)

matmul 2×2×2 fp32, seed 1        INJECTED FAULT: short-copy
  FAIL  kernel   3 values are wrong

Likely cause: the program, not the GPU (short-copy)
  The evidence.
Try: the advice
Reproduce: gpudiag matmul --n 2

FAIL in 0.6 s, with an injected fault
)");
}

TEST_CASE("every format marks an injected fault and the CPU back end") {
    Record record = record_with("");
    record.results[0].findings.clear();
    record.results[0].device = {.kind = DeviceKind::cpu, .name = std::string(cpu_device_name)};
    const Format format =
        GENERATE(Format::text, Format::json, Format::markdown, Format::junit, Format::csv);
    const std::string text =
        render(record, format, {.verbosity = GENERATE(Verbosity::quiet, Verbosity::normal)});
    CHECK(contains(text, "short-copy"));
    const bool for_people = format == Format::text || format == Format::markdown;
    CHECK(contains(text, for_people ? "CPU back end" : "CPU control"));
}

TEST_CASE("outside text stays text in every format") {
    const Record record = record_with("=1+\"<b>|[x](y)\x1b[2J\n&");
    CHECK(contains(render(record, Format::text), R"(=1+"<b>|[x](y)\x1b[2J\x0a&)"));
    CHECK(contains(render(record, Format::markdown), R"(=1+"\<b\>\|\[x\](y)\\x1b\[2J\\x0a\&)"));
    CHECK(contains(render(record, Format::junit), R"(=1+&#34;&#60;b&#62;|[x](y)\x1b[2J\x0a&#38;)"));
    CHECK(contains(render(record, Format::csv), R"(,"'=1+""<b>|[x](y)\x1b[2J\x0a&",)"));
}

TEST_CASE("a report folds cases that fared alike, and never a failure") {
    const auto row = [](Verdict verdict, const char* summary) {
        return Result{
            .check = "matmul",
            .verdict = verdict,
            .summary = summary,
            .skip_reason = verdict == Verdict::skip ? std::optional(summary) : std::nullopt};
    };
    using enum Verdict;
    const std::vector results{row(pass, "a"),         row(skip, "no cuBLAS"), row(pass, "b"),
                              row(skip, "no cuBLAS"), row(skip, "no fp8"),    row(fail, "wrong"),
                              row(fail, "wrong")};
    std::vector<std::string> summaries;
    std::ranges::transform(folded(results), std::back_inserter(summaries), &Result::summary);
    CHECK(summaries == std::vector<std::string>{"right in 2 cases", "no cuBLAS (2 cases)", "no fp8",
                                                "wrong", "wrong"});
}

TEST_CASE("a library's long path stays whole, and within 80 columns") {
    Record record = record_with("");
    const std::string path = "/" + std::string(70, 'x');
    record.environment["libcusolver"] = path;
    CHECK(contains(render(record, Format::text, {.view = View::setup}),
                   "\n  libcusolver\n    " + path + "\n"));
}

TEST_CASE("a cell that moves under another column names its own") {
    const std::string wide(68, 'x');
    const Table table{{"what", "old", "new"}, {{"cuda", "12", "13"}, {"os", "Linux", wide}}};
    CHECK(drawn({.content = table}, 2) ==
          "  what  old    new\n  cuda  12     13\n  os    Linux \n"
          "        new: " +
              wide + "\n");
}

TEST_CASE("colour is used only when it is asked for") {
    CHECK_FALSE(contains(render(record_with(""), Format::text), "\x1b"));
    CHECK(contains(render(record_with(""), Format::text, {.colour = true}), "\x1b[1;31mFAIL"));
}

TEST_CASE("a long command is broken so that it still runs as one") {
    const std::string name =
        "it's a rather long name --with dashes inside --and more of them, to fill a line";
    const std::string text = wrapped_command("printf '%s|' --a " + shell_word(name) + " --b 2", 0);
    CHECK(contains(text, "\\\n"));
    CHECK(shell(text).out == "--a|" + name + "|--b|2|");
}

TEST_CASE("a word with line breaks and tabs is shown so that it can be pasted") {
    const std::string word = "if x:\n\n\tprint('\\n')\n";
    CHECK(shell(wrapped_command("printf %s " + shell_word(word), 0)).out == word);
}

TEST_CASE("a path is never broken at a space of its own") {
    CHECK(wrapped("in my\\ arrays", 72, 0) == "in\nmy\\ arrays\n");
}

TEST_CASE("JUnit has no character that XML forbids") {
    CHECK(contains(render(record_with("a\uFFFEz\uFFFF\uFFFD"), Format::junit),
                   "a\\ufffez\\uffff\uFFFD"));
}

}  // namespace gpudiag::test
