#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "tests/support/catch.hpp"
#include "tests/support/program.hpp"

namespace gpudiag::test {

namespace {

std::set<std::string> checks_with(const Record& record, Verdict verdict) {
    std::set<std::string> names;
    for (const Result& result : record.results) {
        if (result.verdict == verdict) {
            names.insert(result.check);
        }
    }
    return names;
}

using Checks = std::set<std::string>;

}  // namespace

TEST_CASE("with no GPU a report is still written, with the reason, and replaces no other") {
    const TempFolder folder;
    const ShellResult ran =
        shell("export CUDA_VISIBLE_DEVICES=; gpudiag report; gpudiag report", folder);
    CHECK(ran.status == 2);
    CHECK(contains(ran.out, "The report to paste is in gpudiag-report-2.md"));
    const std::string report = folder.read("gpudiag-report.md");
    CHECK(report.starts_with("### gpudiag: ERROR"));
    CHECK(report.find("Nothing could be checked") < report.find("| Verdict"));
    CHECK(report.find("Try: ") < report.find("<details>"));
}

TEST_CASE("a report runs the chosen checks, and names what --quick leaves out") {
    const TempFolder folder;
    const ShellResult ran = shell(
        "gpudiag report -d cpu --quick --only info,sqrt-chain,knn,burn --skip knn --json -o r.md",
        folder);
    CHECK(ran.status == 0);
    CHECK(checks_with(ran.record(), Verdict::pass) == Checks{"info", "sqrt-chain"});
    CHECK(contains(folder.read("r.md"), "too long for --quick: burn"));
    CHECK(folder.read("gpudiag-report.md").empty());
    CHECK(shell("gpudiag report --only nothing").status == 2);
    CHECK(shell("gpudiag report --only knn --skip knn").status == 2);
}

TEST_CASE("in a report one check's crash or hang does not stop the others") {
    const auto [fault, verdict] =
        GENERATE(table<std::string, Verdict>({{"crash", Verdict::fail}, {"hang", Verdict::hang}}));
    const Record record = shell(
                              "gpudiag report -d cpu --quick --only info,sqrt-chain,sm-sweep "
                              "--json --timeout 5s --inject " +
                              fault)
                              .record();
    CHECK(checks_with(record, verdict) == Checks{"sm-sweep", "sqrt-chain"});
    CHECK(checks_with(record, Verdict::pass) == Checks{"info"});
}

TEST_CASE("an interrupted report keeps what was finished") {
    const TempFolder folder;
    const ShellResult ran = shell(
        "gpudiag report -d cpu --only info,sqrt-chain --inject hang --timeout 1h &\n"
        "worker_of $!; sleep 8; kill -TERM $!; wait $!",
        folder);
    CHECK(ran.status == 143);
    CHECK(contains(folder.read("gpudiag-report.md"), "| PASS | info"));
    CHECK(contains(folder.read("gpudiag-report.md"), "interrupted"));
}

TEST_CASE("no format of a report names the host, the user or the home folder") {
    const TempFolder folder;
    const ShellResult ran = shell(R"sh(
        export HOME=$PWD/home/jdoe USER=jdoe LOGNAME=jdoe; mkdir -p $HOME
        gpudiag report --cuda-libs $HOME -d cpu,0 --only info $(printf -- "-o $HOME/r.%s " txt json md xml csv) >$HOME/r.out
        ls $HOME | wc -l; grep -lwF -e jdoe -e "$(uname -n)" $HOME/*)sh",
                                  folder);
    INFO(ran.err);
    CHECK(ran.out == "6\n");
}

TEST_CASE("a run fails when a GPU that it expects is missing") {
    const std::string command = "gpudiag sqrt-chain --n 10 -d cpu,cpu --json --expect-gpus ";
    CHECK(shell(command + "2").status == 0);
    const ShellResult ran = shell(command + "3");
    CHECK(ran.status == 1);
    CHECK(ran.record().results.back().summary == "2 of 3 expected GPUs can be used");
}

TEST_CASE("a mistyped command gets a suggestion") {
    CHECK(contains(shell("gpudiag matmull").err, "did you mean matmul"));
    CHECK(contains(shell("gpudiag smsweep").err, "sm-sweep"));
}

TEST_CASE(
    "a thorough report pulses, burns, and then tests the hot card, in the time that is given") {
    const ShellResult run = shell(
        "gpudiag report --thorough --duration 1.8s -d cpu --only burn,memory,sm-sweep --json -o "
        "r.md");
    std::vector<std::string> titles;
    std::ranges::transform(run.record().results, std::back_inserter(titles), &Result::title);
    CHECK(run.status == 0);
    REQUIRE(titles.size() == 4);
    CHECK_THAT(titles[0], has("0.2 s, in pulses"));
    CHECK_THAT(titles[1], has("for 1.2 s"));
    CHECK_THAT(titles[2], has("memory for 0.4 s"));
    CHECK(shell("gpudiag report --duration 1s -d cpu").status == 2);
}

TEST_CASE("a report with a GPU missing does not say that no fault was found") {
    const TempFolder folder;
    CHECK(shell("gpudiag report --only info -d cpu --expect-gpus 2 -o r.md", folder).status == 1);
    const std::string report = folder.read("r.md");
    CHECK_THAT(report, has("A GPU is missing") && !has("No fault"));
    CHECK_THAT(report.substr(0, report.find("<details>")), has(" · "));
}

}  // namespace gpudiag::test
