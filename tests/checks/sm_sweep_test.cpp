#include <fmt/format.h>

#include "checks/sm_sweep/coverage.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/command_fixture.hpp"

namespace gpudiag::test {

TEST_CASE("sm-sweep covers every unit of every SM, and names each planted fault") {
    CommandFixture commands;
    const Result result = commands.run_one("sm-sweep --rounds 1");
    CHECK(result.verdict == Verdict::pass);
    CHECK(result.metric("sms_covered") == cpu_backend_sms);
    CHECK(result.metric("units") == sm_sweep::unit_names.size());
    commands.expect_all_caught("sm-sweep --rounds 1 --unit integer");
    commands.expect_all_caught("sm-sweep --rounds 1 --unit approximate");
}

TEST_CASE("sm-sweep names the SM and the unit that are wrong, and no other") {
    CommandFixture commands;
    for (const char* unit : {"fp64", "approximate", "tensor-bf16", "wgmma-fp8"}) {
        const Result result =
            commands.run_one(fmt::format("sm-sweep --rounds 1 --inject faulty-sm:11:{}", unit));
        CHECK(result.summary == fmt::format("SM 11 is wrong in {}", unit));
        CHECK(result.findings.at(0).cause == Cause::faulty_sm);
    }
}

TEST_CASE("an SM that was never reached is a warning, and shows on the map") {
    sm_sweep::SmCoverage coverage(3);
    coverage.add(sm_sweep::Unit::fp32, {.sms = {0, 5, 5, unknown_sm}}, {});
    Result result;
    coverage.conclude(result);
    CHECK((result.verdict == Verdict::warn && result.has_finding(Cause::sms_not_reached)));
    CHECK(std::get<Grid>(result.details.at(0).content).rows.at(0) == std::vector{0, 0, 1});
}

}  // namespace gpudiag::test
