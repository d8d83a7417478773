#include "lib/verify/matmul/operands.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/command_fixture.hpp"
#include "tests/support/program.hpp"

namespace gpudiag::test {

TEST_CASE("on a GPU matmul passes for every type and kind of data", "[gpu]") {
    require_gpu();
    CommandFixture commands("0");
    for (const std::string_view data : matmul::data_names) {
        commands.expect_pass("matmul --n 1000 --dtype all --data " + std::string(data));
        commands.expect_pass("matmul --m 70 --n 50 --k 20011 --dtype all --data " +
                             std::string(data));
    }
}

TEST_CASE("on a GPU matmul passes for awkward shapes", "[gpu]") {
    require_gpu();
    CommandFixture commands("0");
    for (const std::string shape :
         {"--n 1", "--n 17", "--n 2001", "--m 2097153 --n 2 --k 2", "--m 2 --n 2097153 --k 2",
          "--m 2 --n 2 --k 2097153", "--n 3 --batch 131072", "--m 127 --n 129 --k 33 --transpose-a",
          "--m 129 --n 127 --k 15 --transpose-b",
          "--m 257 --n 128 --k 16 --batch 3 --transpose-a --transpose-b",
          "--n 700 --reference sampled", "--n 130 --batch 5 --reference sampled --transpose-b"}) {
        commands.expect_pass("matmul --dtype all " + shape);
    }
}

TEST_CASE("on a GPU matmul names each planted fault", "[gpu]") {
    require_gpu();
    CommandFixture commands("0");
    for (const std::string type : {"fp32", "fp64"}) {
        const std::string command = "matmul --n 300 --dtype " + type;
        commands.expect_caught(command, "bit-flip:77:0", Cause::bit_flip);
        commands.expect_caught(command, "nan", Cause::non_finite);
        commands.expect_caught(command, "not-run", Cause::not_run);
        commands.expect_caught(command, "tail-unwritten", Cause::tail_unwritten);
        commands.expect_caught(command, "short-copy", Cause::short_copy);
        commands.expect_caught(command, "out-of-bounds", Cause::out_of_bounds);
        commands.expect_caught(command, "launch-rejected", Cause::launch_rejected);
        commands.expect_caught(command, "reduced-precision", Cause::reduced_precision);
        commands.expect_caught(command, "intermittent", Cause::intermittent);
    }
    commands.expect_caught("matmul --n 3000 --k 64", "faulty-sm", Cause::faulty_sm);
}

TEST_CASE("on a GPU a crash and a hang end in a record, and the card works afterwards", "[gpu]") {
    require_gpu();
    for (const std::string fault : {"crash", "hang"}) {
        const ShellResult ran =
            shell("gpudiag matmul --n 64 --impl kernel --json --timeout 1s --inject " + fault);
        const Result result = ran.record().results.at(0);
        INFO(ran.out);
        // This process may hold a context too, and then a missed deadline accuses no one.
        const bool excused = fault == "hang" && result.has_finding(Cause::device_busy);
        CHECK(ran.status == (excused ? 2 : 1));
        CHECK((excused || name_of(result.findings.at(0).cause) == fault));
        CHECK(result.stage == "running the product kernel");
    }
    CHECK(shell("gpudiag matmul --n 64").status == 0);
}

TEST_CASE("on a GPU without cuBLAS the kernel runs, and the rest is named as left out", "[gpu]") {
    require_gpu();
    const ShellResult ran = shell("gpudiag matmul --n 64 --cuda-libs .");
    CHECK(ran.status == 0);
    CHECK(contains(ran.out, "left out: cuBLAS was not found"));
    CHECK(shell("gpudiag matmul --n 64 --cuda-libs . --impl cublas").status == 2);
}

TEST_CASE("on a GPU a setting in the environment does not change the precision", "[gpu]") {
    require_gpu();
    CHECK(shell("NVIDIA_TF32_OVERRIDE=1 gpudiag matmul --n 512 --impl cublas").status == 0);
}

TEST_CASE("on a GPU machine devices are found by every name, and an unknown one is one line",
          "[gpu]") {
    require_gpu();
    const std::string command = "gpudiag matmul --n 8 --impl kernel --json -d ";
    const DeviceId first = shell(command + "all --identify").record().results.at(0).device;
    const Record twice = shell(command + first.uuid + "," + first.pci).record();
    CHECK(twice.verdict == Verdict::pass);
    CHECK(twice.results.size() == 2);
    CHECK(twice.results.at(1).device.uuid == first.uuid.substr(0, 12));
    const ShellResult unknown = shell(command + "999");
    CHECK(unknown.status == 2);
    CHECK((unknown.out.empty() && contains(unknown.err, "names no GPU")));
}

TEST_CASE("on a GPU the card's limits are given, and a size past them is refused", "[gpu]") {
    require_gpu();
    CommandFixture commands("0");
    const Result result = commands.run_one("matmul --n 64 --impl kernel -v");
    CHECK(result.metric("watchdog_n") > 500);
    const auto largest = static_cast<std::size_t>(result.metric("largest_n").value());
    CHECK(commands.run_one("matmul --impl kernel --n " + std::to_string(largest + 1))
              .has_finding(Cause::out_of_memory));
}

}  // namespace gpudiag::test
