#include <fmt/format.h>

#include "kernels/sm_sweep/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/command_fixture.hpp"
#include "tests/support/program.hpp"

namespace gpudiag::test {

TEST_CASE("on a GPU memory, sm-sweep and burn pass, and name each planted fault",
          "[gpu][hardware]") {
    require_gpu();
    CommandFixture commands("0");
    for (const char* command : {"memory --size 300MiB --hold 0", "sm-sweep --rounds 1",
                                "burn --dtype fp32 --size 64MiB --duration 10ms"}) {
        commands.expect_pass(command);
        commands.expect_all_caught(command);
    }
    commands.expect_pass("burn --size 64MiB --duration 10ms");
}

TEST_CASE("on a GPU the right SM, unit and offset are named", "[gpu][hardware]") {
    require_gpu();
    CommandFixture commands("0");
    for (const char* unit : {"fp32", "approximate", "shared-memory", "atomics"}) {
        CHECK(commands.run_one(fmt::format("sm-sweep --rounds 1 --inject faulty-sm:1:{}", unit))
                  .summary == fmt::format("SM 1 is wrong in {}", unit));
    }
    const Result result = commands.run_one("memory --size 50% --inject faulty-memory:123456784:41");
    CHECK(result.metric("wrong_offset_bytes") == 123'456'784);
}

TEST_CASE("on a GPU without cuBLAS burn runs our kernel, and says so", "[gpu][hardware]") {
    require_gpu();
    const std::string command = "gpudiag burn -d 0 --size 64MiB --duration 0.2 --cuda-libs . ";
    const ShellResult ran = shell(command);
    INFO(ran.out);
    CHECK((ran.status == 0 && contains(ran.out, "gpudiag's own kernel made the load")));
    CHECK(shell(command + "--dtype bf16").status == 2);
}

TEST_CASE("on a GPU named twice burn shares the memory between its workers", "[gpu][hardware]") {
    require_gpu();
    const ShellResult ran =
        shell("gpudiag burn -d 0,0 --size 20% --dtype fp16 --duration 0.5 --json");
    INFO(ran.out);
    CHECK((ran.status == 0 && ran.record().results.size() == 2));
}

TEST_CASE("on a GPU burn and matmul catch a cuBLAS that lies in any of six ways",
          "[gpu][fake-cublas]") {
    require_gpu();
    // The lies that are told once fall on real data, where they are hardest to see.
    for (const char* command :
         {"FAKE_CUBLAS_CALL=4 gpudiag matmul --n 500 --impl cublas",
          "FAKE_CUBLAS_CALL=4 gpudiag burn --dtype fp32 --size 8MiB --duration 50ms"}) {
        const TempFolder folder;
        const auto faults = {"none", "nan", "low-bit", "high-bit", "stuck", "no-work", "tf32"};
        std::string script;
        for (const std::string_view fault : faults) {
            script += fmt::format("(FAKE_CUBLAS_FAULT={0} {1} {2}; echo \"exit $?\") >{0} &\n",
                                  fault, command, "-d 0 --cuda-libs $FAKES/faulty_cublas");
        }
        shell(script + "wait", folder);
        for (const std::string fault : faults) {
            INFO(fault << "\n" << folder.read(fault));
            CHECK(folder.read(fault).ends_with(fault == "none" ? "exit 0\n" : "exit 1\n"));
        }
    }
}

TEST_CASE("on a GPU a library that never returns meets its deadline", "[gpu][fake-cublas]") {
    require_gpu();
    const ShellResult ran = shell(
        "FAKE_CUBLAS_FAULT=never-closes gpudiag matmul --n 100 --impl cublas -d 0 --timeout 2s "
        "--json "
        "--cuda-libs $FAKES/faulty_cublas");
    const Result result = ran.record().results.at(0);
    CHECK(result.stage == "closing cuBLAS");
    CHECK((result.verdict == Verdict::hang || result.has_finding(Cause::device_busy)));
}

TEST_CASE("on a GPU a report passes, is short, and names no card in full", "[gpu][alone]") {
    require_gpu();
    const TempFolder folder;
    const DeviceId card =
        shell("gpudiag info -d 0 --identify --json").record().results.at(0).device;
    const ShellResult ran = shell("gpudiag report -d 0 --quick -o r.md --json", folder);
    const std::string all = ran.out + folder.read("r.md");
    INFO(all);
    CHECK(ran.status == 0);
    CHECK(folder.read("r.md").size() < 8000);
    CHECK_FALSE(contains(all, card.uuid.substr(0, 17)));
    CHECK((card.serial.empty() || !contains(all, card.serial)));
}

}  // namespace gpudiag::test
