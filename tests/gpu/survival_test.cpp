#include <fmt/format.h>
#include <fmt/ranges.h>

#include "checks/core/serialise.hpp"
#include "kernels/base/text.hpp"
#include "kernels/runtime/gpus.hpp"
#include "kernels/runtime/telemetry.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/program.hpp"
#include "tests/support/rig.hpp"

namespace gpudiag::test {

namespace {

/// Runs the commands at once. Each result must be right, or say that it had no room.
void expect_no_accusation(const std::vector<std::string>& commands) {
    const Ran ran = shell(fmt::format("gpudiag {} -d 0 --json >>runs & wait; cat runs",
                                      fmt::join(commands, " -d 0 --json >>runs & gpudiag ")));
    const auto lines = split(ran.out, '\n');
    REQUIRE(lines.size() == commands.size() + 1);
    for (const std::string_view line : std::span(lines).first(commands.size())) {
        for (const Result& result : parse_record(line).results) {
            INFO(describe(result));
            CHECK((result.is_right() ||
                   (result.verdict == Verdict::error && result.has_finding(Cause::out_of_memory))));
        }
    }
}

}  // namespace

TEST_CASE("on a GPU eight copies at once accuse no one", "[gpu][alone]") {
    require_gpu();
    expect_no_accusation({"matmul", "sqrt-chain", "knn --n 20000", "svd --m 2000 --n 100",
                          "sm-sweep --rounds 2", "memory --hold 0 --duration 0.2",
                          "burn --duration 0.2 --dtype bf16", "burn --duration 0.2 --dtype fp32"});
}

TEST_CASE("on a shared GPU being slow is no failure, and being wrong still is", "[gpu][alone]") {
    require_gpu();
    const auto neighbour = open_gpu(list_gpus().front());
    if (open_telemetry(neighbour->facts().id)->compute_processes().value_or(0) == 0) {
        WARN("NVML does not list processes here");
        return;
    }
    const std::string cycles = "gpudiag idle-latency --cycles 5 --idle 1ms --rounds 1 --json ";
    for (const char* slow : {"--max-latency 1us", "--inject hang --timeout 1s"}) {
        const Result result = shell(cycles + slow).record().results.at(0);
        INFO(describe(result));
        CHECK((result.verdict == Verdict::error && result.has_finding(Cause::device_busy)));
    }
    CHECK(shell(cycles + "--max-latency 1us --inject bit-flip").record().verdict == Verdict::fail);
}

TEST_CASE("on a GPU whose memory another process holds no check fails", "[gpu][alone]") {
    require_gpu();
    const auto backend = open_gpu(list_gpus().front());
    // Too little for a context; and on a large card, enough for that but hardly for a library.
    for (const std::size_t left_mib : {64, 560, 640}) {
        std::byte* const held = backend->allocate(backend->free_bytes() - (left_mib << 20U));
        for (const char* command : {"matmul --n 500", "svd --m 300 --n 40"}) {
            INFO(left_mib << " MiB left");
            expect_no_accusation({command});
        }
        backend->release(held);
    }
}

}  // namespace gpudiag::test
