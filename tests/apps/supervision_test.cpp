#include "apps/gpudiag/supervisor/worker_failure.hpp"
#include "lib/monitor/sharing.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/program.hpp"

namespace gpudiag::test {

TEST_CASE("one stuck thread is overdue however busy the others are") {
    DeadlineTracker deadlines;
    deadlines.enter({.thread = 1,
                     .kind = StageKind::device,
                     .name = "stuck",
                     .task = "task 7",
                     .deadline = Seconds(5)});
    for (int second = 0; second < 6; ++second) {
        CHECK_FALSE(deadlines.overdue());
        deadlines.enter({.thread = 2,
                         .kind = StageKind::device,
                         .name = "busy",
                         .task = "task 8",
                         .deadline = Seconds(5)});
        deadlines.advance(Seconds(1));
    }
    const Result result =
        worker_failure::missed_deadline(deadlines.overdue().value(), deadlines, 0);
    CHECK(result.verdict == Verdict::hang);
    CHECK(result.stage == "stuck");
    CHECK(std::get<Table>(result.details.at(0).content).rows ==
          std::vector<std::vector<std::string>>{{"1", "task 7", "stuck", "6 s"},
                                                {"2", "task 8", "busy", "1 s"}});
}

TEST_CASE("slow CPU work, a slow driver and a shared GPU are never a hang") {
    DeadlineTracker deadlines;
    deadlines.enter({.kind = StageKind::host});
    deadlines.advance(Seconds(1e6));
    CHECK_FALSE(deadlines.overdue());
    CHECK(worker_failure::missed_deadline({.stage = {.kind = StageKind::driver}}, deadlines, 0)
              .verdict == Verdict::error);
    const Result shared =
        worker_failure::missed_deadline({.stage = {.kind = StageKind::device}}, deadlines, 90);
    CHECK(shared.verdict == Verdict::error);
    CHECK(shared.has_finding(Cause::device_busy));
}

TEST_CASE("the watchdog's cut is excused only on a GPU that is known to be shared") {
    const auto verdict = [](Result result, std::optional<unsigned> others_load) {
        attribute_slowness_to_sharing(result, others_load);
        return result.verdict;
    };
    const Result cut = result_of({.cause = Cause::watchdog});
    CHECK(verdict(cut, 60) == Verdict::error);
    CHECK(verdict(cut, 5) == Verdict::fail);
    CHECK(verdict(cut, std::nullopt) == Verdict::fail);
}

TEST_CASE("a crash counts against the card only while the card had work") {
    DeadlineTracker deadlines;
    deadlines.enter({.kind = StageKind::host, .name = "comparing"});
    CHECK(worker_failure::crash({}, deadlines).verdict == Verdict::error);
    deadlines.enter({.thread = 1, .kind = StageKind::device, .name = "running"});
    CHECK(worker_failure::crash({}, deadlines).verdict == Verdict::fail);
    CHECK(worker_failure::crash({.from_outside = true}, deadlines).verdict == Verdict::error);
}

TEST_CASE("each kind of fault gives its verdict and exit code through the real program") {
    const auto [fault, verdict, cause] = GENERATE(table<std::string, Verdict, Cause>({
        {"bit-flip", Verdict::fail, Cause::bit_flip},
        {"nan", Verdict::fail, Cause::non_finite},
        {"not-run", Verdict::fail, Cause::not_run},
        {"crash", Verdict::fail, Cause::crash},
        {"hang", Verdict::hang, Cause::hang},
    }));
    const ShellResult ran =
        shell("gpudiag matmul --n 64 -d cpu --json --timeout 1s --inject " + fault);
    INFO(ran.out << ran.err);
    CHECK(ran.status == 1);
    const Record record = ran.record();
    CHECK(record.verdict == verdict);
    REQUIRE(record.results.size() == 2);
    for (const Result& result : record.results) {
        CHECK(result.verdict == verdict);
        CHECK(result.findings.at(0).cause == cause);
        CHECK(result.injected == fault);
        CHECK(result.stage.value_or("").starts_with("running") ==
              (cause == Cause::crash || cause == Cause::hang));
    }
}

TEST_CASE("a signal prints what was finished, and then ends the program by that signal") {
    const auto [name, number] = GENERATE(table<std::string, int>({{"INT", 2}, {"TERM", 15}}));
    const ShellResult ran = shell(
        "gpudiag matmul --n 64 -d cpu --json --inject hang & worker=$(worker_of $!)\n"
        "kill -" +
        name + " $!; wait $!; status=$?; [ -d /proc/$worker ] && exit 99; exit $status");
    CHECK(ran.status == 128 + number);
    const Record record = ran.record();
    REQUIRE(record.results.size() == 2);
    CHECK(record.verdict == Verdict::error);
    CHECK(record.results[1].has_finding(Cause::interrupted));
}

TEST_CASE("a worker that is killed from outside is an error, and the next job gets a new one") {
    const ShellResult ran = shell(
        "gpudiag matmul --n 64 -d cpu --json --timeout 2s --inject hang &\n"
        "kill -KILL $(worker_of $!); wait $!");
    const Record record = ran.record();
    CHECK(record.results.at(0).verdict == Verdict::error);
    CHECK(record.results.at(1).verdict == Verdict::hang);
}

TEST_CASE("a worker dies with its supervisor") {
    CHECK(shell("gpudiag matmul --n 64 -d cpu --timeout 1h --inject hang & worker=$(worker_of $!)\n"
                "kill -KILL $!; while grep -qsE '^State:\\s+[^Z]' /proc/$worker/status; do sleep "
                "0.02; done")
              .status == 0);
}

TEST_CASE("time spent suspended does not count against a deadline") {
    const std::string whom = GENERATE("$worker", "$worker $!");
    const ShellResult ran = shell(
        "gpudiag matmul --n 100 --impl kernel --repeat 300 -d cpu --timeout 2s & "
        "worker=$(worker_of $!)\n"
        "sleep 0.05; kill -STOP " +
        whom + "; sleep 2.5; kill -CONT " + whom + "; wait $!");
    INFO(ran.out);
    CHECK(ran.status == 0);
}

TEST_CASE("each device of a list gets its own results") {
    const ShellResult ran = shell("gpudiag matmul --n 40 -d cpu,cpu --json");
    CHECK(ran.status == 0);
    CHECK(ran.record().results.size() == 4);
}

}  // namespace gpudiag::test
