#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "checks/burn/operand_pool.hpp"
#include "checks/burn/timeline.hpp"
#include "kernels/burn/gemm_stress.hpp"
#include "kernels/burn/on_cpu.hpp"
#include "lib/verify/matmul/operands.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/command_fixture.hpp"
#include "tests/support/program.hpp"

namespace gpudiag::test {

using namespace burn;

TEST_CASE("burn passes in every type, and names each planted fault") {
    CommandFixture commands;
    const Result result = commands.run_one("burn --duration 1ms --size 2MiB");
    INFO(describe(result));
    CHECK(result.verdict == Verdict::pass);
    for (const Dtype type : matmul::operand_types) {
        CHECK(result.metric(fmt::format("tflops_{}", name_of(type))) > 0);
    }
    CHECK(static_cast<double>(result.compared) == result.metric("products").value() * 256 * 256);
    CHECK(result.metric("bytes_covered") == 2 << 20);
    commands.expect_all_caught("burn --duration 1ms --size 1MiB --dtype fp32");
    commands.expect_all_caught("burn --duration 1ms --size 1MiB --dtype fp64 --stop-on-error");
}

TEST_CASE("a negated word holds the negative of each of its values") {
    const Random random(3);
    for (const Dtype type : matmul::operand_types) {
        const std::size_t bits = 8 * format_of(type).bytes;
        for (std::size_t trial = 0; trial < 100; ++trial) {
            Word word = 0;
            Word negated = 0;
            for (std::size_t shift = 0; shift < 64; shift += bits) {
                const double value = round_to(type, 100 * random.signed_unit((64 * trial) + shift));
                const Word mask = ~Word{0} >> (64 - bits);
                word |= (nearest_bits(type, value) & mask) << shift;
                negated |= (nearest_bits(type, -value) & mask) << shift;
            }
            const Word got = Negation::of(type)(word);
            for (std::size_t shift = 0; shift < 64; shift += bits) {
                const Word mask = ~Word{0} >> (64 - bits);
                REQUIRE(decode(type, (got >> shift) & mask) ==
                        decode(type, (negated >> shift) & mask));
            }
        }
    }
}

TEST_CASE("operand layouts differ, and each uses all of the pool in every tile, with both signs") {
    std::set<std::vector<std::size_t>> arrangements;
    for (std::uint64_t number = 0; number < 20; ++number) {
        const OperandLayout layout{.key = Random(1).bits(number)};
        std::vector<std::size_t> lines;
        for (std::size_t line = 0; line < 4096; ++line) {
            const auto source = layout.line(Operand::a, line);
            lines.push_back((2 * source.index) + (source.negated ? 1 : 0));
        }
        CHECK(std::set(lines.begin(), lines.end()).size() == 2 * pool_lines);
        std::set<std::size_t> in_one_run;
        for (std::size_t line = pool_lines; line < 2 * pool_lines; ++line) {
            in_one_run.insert(lines[line] / 2);
        }
        CHECK(in_one_run.size() == pool_lines);
        arrangements.insert(lines);
    }
    CHECK(arrangements.size() == 20);
}

TEST_CASE("a product is sized to the card and to the memory") {
    const DeviceFacts fast{.sms = 132, .clock_hz = 1.98e9, .fp64_slowdown = 2};
    CHECK(size_for(Dtype::bf16, fast, SIZE_MAX).depth() == 65'536);
    const DeviceFacts slow{.sms = 3, .clock_hz = 1e9, .fp64_slowdown = 32};
    const auto small = size_for(Dtype::fp64, slow, SIZE_MAX);
    CHECK(small.flops() / 2 * 32 / (3 * 64e9) <= first_launch_time.count());
    CHECK(size_for(Dtype::fp32, fast, 1U << 20U).operand_bytes() <= 1U << 20U);
}

TEST_CASE("an error in the middle of a burn is counted once, and the load goes on") {
    const Result result = CommandFixture().run_one(
        "burn --duration 50ms --size 1MiB --dtype fp32 --inject intermittent");
    CHECK(result.verdict == Verdict::fail);
    CHECK(result.metric("wrong_products") == 1);
    CHECK(result.metric("products") >= 6);
    CHECK(result.metric("seconds_to_first_error") > 0);
    CHECK(CommandFixture()
              .run_one("burn --duration 1h --size 1MiB --stop-on-error --inject bit-flip")
              .metric("products") == 1);
}

TEST_CASE("a timeline stays bounded, and loses no work") {
    Timeline timeline;
    for (int round = 1; round <= 100'000; ++round) {
        timeline.add(
            {.end = Seconds(round), .flops = round % 2 == 0 ? 3e12 : 1e12, .loaded = Seconds(1)});
    }
    Result result;
    timeline.describe(result);
    const Series rate = timeline.speed(Dtype::bf16);
    CHECK(rate.y_label == "TFLOP/s in bf16");
    CHECK((rate.x.size() > Timeline::most_intervals / 2 &&
           rate.x.size() <= Timeline::most_intervals));
    CHECK(rate.x.back() == 100'000);
    CHECK(
        std::ranges::all_of(rate.curves.at(0).y, [](double y) { return std::fabs(y - 2) < 1e-9; }));
    CHECK(result.details.size() == 1);  // What the card does not tell is not drawn as zero.
}

TEST_CASE("after a failure burn runs sm-sweep and memory, and draws its timeline") {
    const TempFolder folder;
    const ShellResult ran = shell(
        "gpudiag burn -d cpu --dtype fp32 --duration 50ms --size 1MiB --inject nan "
        "--json --plot burn.svg --samples burn.csv --save kept",
        folder);
    INFO(ran.out << ran.err);
    CHECK(ran.status == 1);
    const Record record = ran.record();
    REQUIRE(record.results.size() == 3);
    CHECK((record.results[1].check == "sm-sweep" && record.results[2].check == "memory"));
    CHECK(contains(record.conclusion.at(0), "right on their own"));
    CHECK(contains(folder.read("burn.svg"), "TFLOP/s"));
    CHECK(contains(folder.read("burn.csv"), ",,,\r\n"));
    CHECK(shell("ls kept/*/burn/actual.npy kept/*/burn/rows_of_a.npy", folder).status == 0);
}

TEST_CASE("burn stopped by hand keeps the verdict of the work that it did") {
    const auto [fault, verdict] = GENERATE(table<std::string, Verdict>(
        {{"", Verdict::pass}, {"--inject intermittent", Verdict::fail}}));
    const ShellResult ran =
        shell("gpudiag burn -d cpu --dtype fp32 --size 1MiB --duration 1h --json " + fault +
              " & worker_of $! >&2; sleep 8; kill -TERM $!; wait $!");
    CHECK(ran.status == 143);
    CHECK(ran.record().verdict == verdict);
    CHECK(ran.record().results.at(0).compared > 0);
}

TEST_CASE("with --pulse the load is off for part of the time") {
    const Result result =
        CommandFixture().run_one("burn --duration 2s --size 1MiB --dtype fp32 --pulse");
    CHECK(result.verdict == Verdict::pass);
    CHECK(result.metric("share_under_load") < 0.8);
}

TEST_CASE("a timeline keeps one round's peak of heat and power, and its dip of the clock") {
    Timeline timeline;
    for (int round = 1; round <= 10'000; ++round) {
        const bool peak = round == 1234;
        timeline.add(
            {.end = Seconds(round),
             .flops = 1,
             .loaded = Seconds(1),
             .sensors = {.temperature_celsius = peak ? 95 : 60, .power_watts = peak ? 700 : 300},
             .clocks = {.sm_clock_mhz = peak ? 345 : 1980}});
    }
    Result result;
    timeline.describe(result);
    for (const double extreme : {95, 700, 345}) {
        CHECK(std::ranges::count(result.samples.values, extreme) == 1);
    }
}

}  // namespace gpudiag::test
