#include <fmt/format.h>

#include <algorithm>

#include "checks/memory/patterns.hpp"
#include "checks/memory/verify.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/command_fixture.hpp"

namespace gpudiag::test {

TEST_CASE("memory passes, says what it covered, and names each planted fault") {
    CommandFixture commands;
    const Result result = commands.run_one("memory --size 3MiB --hold 0 --passes 2");
    CHECK(result.verdict == Verdict::pass);
    CHECK(result.metric("bytes_covered") == 3 << 20);
    CHECK(result.metric("sweeps") == 128);
    CHECK(result.metric("bytes_read_by_their_writer") == 0);
    commands.expect_all_caught("memory --size 1MiB --hold 0");
}

TEST_CASE("a stuck bit is found at its offset, wherever it is") {
    CommandFixture commands;
    const Random random(5);
    for (unsigned bit = 0; bit < 64; bit += 3) {
        const std::size_t offset = bit == 0 ? (1U << 20U) - 8 : 8 * random.below(bit, 1U << 17U);
        const Result result = commands.run_one(
            fmt::format("memory --size 1MiB --hold 0 --inject faulty-memory:{}:{}", offset, bit));
        INFO(describe(result));
        CHECK(result.findings.at(0).cause == Cause::faulty_memory);
        CHECK(result.metric("wrong_offset_bytes") == static_cast<double>(offset));
        CHECK(std::get<Histogram>(result.details.at(1).content).labels ==
              std::vector{fmt::format("bit {}", bit)});
    }
}

TEST_CASE("every test of the memory reads what it wrote last") {
    using namespace memory;
    for (const PatternTest& test : tests_of_pass(0, Random(1))) {
        Word held = 0;
        for (const Sweep& sweep : test.sweeps) {
            const Word value = sweep.pattern.at(12'345);
            CHECK((sweep.action == Action::write || value == held));
            held = sweep.action == Action::check_and_invert ? ~value : value;
        }
        CHECK(test.sweeps.back().action == Action::check);
    }
}

TEST_CASE("wrong words that keep to one SM are its fault, and not the memory's") {
    using namespace memory;
    SweepResult sweep{.counters = {.wrong_words = 10}};
    for (unsigned tile = 0; tile < 10; ++tile) {
        sweep.mismatches.push_back({tile * tile_words, 0, 1, tile, 7});
    }
    Result result;
    report_wrong_words(result, "random", sweep, std::vector<Word>{0});
    CHECK(result.findings.at(0).cause == Cause::faulty_sm);
    CHECK(contains(result.findings.at(0).evidence, "SM 7 read"));
}

TEST_CASE("memory that cannot be had is an error, and a size that is none is refused") {
    const Result result = CommandFixture().run_one("memory --size 900TiB");
    CHECK((result.verdict == Verdict::error && result.has_finding(Cause::out_of_memory)));
    for (const char* size : {"0", "101%", "-1GiB", "lots", "1e400"}) {
        CHECK_THROWS_AS(CommandFixture().run(fmt::format("memory --size={}", size)), UsageError);
    }
}

}  // namespace gpudiag::test
