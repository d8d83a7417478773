#include <utility>

#include "checks/core/health_watch.hpp"
#include "tests/support/catch.hpp"

namespace gpudiag::test {

namespace {

class MadeCard final : public Telemetry {
public:
    [[nodiscard]] Vitals vitals() const override { return {.brakes = brakes}; }
    [[nodiscard]] ErrorCounts error_counts() const override { return counts; }
    std::vector<std::uint64_t> take_xids() override { return std::exchange(xids, {}); }

    std::set<Brake> brakes;
    ErrorCounts counts{.corrected_ecc = 7, .uncorrected_ecc = 0, .pcie_replays = 100};
    std::vector<std::uint64_t> xids{79};
};

Result amended(HealthWatch& watch, Verdict verdict = Verdict::pass) {
    Result result{.verdict = verdict};
    watch.amend(result);
    return result;
}

}  // namespace

TEST_CASE("only what the card reports during a check is held against it, and only once") {
    MadeCard card;
    HealthWatch watch(card);
    CHECK(amended(watch).verdict == Verdict::pass);

    card.counts = {.corrected_ecc = 9, .uncorrected_ecc = 0, .pcie_replays = 101};
    card.xids = {63};
    const Result result = amended(watch);
    CHECK(result.verdict == Verdict::warn);
    CHECK(result.metric("new_corrected_ecc_errors") == 2);
    CHECK((result.has_finding(Cause::ecc_errors) && result.has_finding(Cause::xid) &&
           result.has_finding(Cause::pcie_replays)));
    CHECK(amended(watch).findings.empty());

    card.xids = {48};
    CHECK(amended(watch, Verdict::fail).verdict == Verdict::fail);
}

TEST_CASE("the power limit is normal, and heat is a finding even if it has passed") {
    MadeCard card;
    HealthWatch watch(card);
    card.brakes = {Brake::power_limit, Brake::idle, Brake::setting};
    CHECK(amended(watch).findings.empty());
    card.brakes = {Brake::heat};
    watch.look();
    card.brakes = {};
    CHECK(amended(watch).has_finding(Cause::throttled));
}

TEST_CASE("what NVML cannot tell is left out, and is not zero") {
    Telemetry none;
    HealthWatch watch(none);
    CHECK(amended(watch).metrics.empty());
}

}  // namespace gpudiag::test
