#include "lib/watch/footprints.hpp"

#include "tests/support/catch.hpp"
#include "tests/support/made_launch.hpp"

namespace gpudiag::test {
namespace {

using watch::facts::Certainty;

replay::AddressSet set_of(std::initializer_list<Range> ranges) {
    replay::AddressSet set;
    std::ranges::for_each(ranges, [&](Range range) { set.add(range); });
    return set;
}

/// A kernel writes y[0] to y[510], and another stream then uses y.
Certainty beside(const watch::facts::Operation& later, Certainty guess) {
    const MadeLaunch made = launch_of_kernel("reads_next", seeded_floats(512));
    const replay::Program program = replay::compile(made.capture);
    watch::Observed observed;
    observed.issues.push_back({watch::facts::Unordered{
        .buffer = {.allocation = {.address = made.capture.allocations.back().address}},
        .earlier = {.launch = std::make_shared<watch::Launch>()},
        .later = later,
        .certainty = guess}});
    watch::settle_stream_order(observed, [&](const watch::LaunchPtr& /*any*/) {
        return replay::footprint_of(program, Seconds(300));
    });
    return std::get<watch::facts::Unordered>(observed.issues.front().facts).certainty;
}

Certainty beside_download(Range bytes, Certainty guess) {
    const trace::Copied copy{.from = {trace::Space::device, 2, bytes.begin},
                             .row_bytes = bytes.size()};
    return beside({.copy = std::make_shared<const trace::Copied>(copy)}, guess);
}

Certainty beside_operator(Range bytes, bool writes, Certainty guess) {
    return beside({.tensor = trace::TensorAccess{2, bytes}, .writes = writes}, guess);
}

}  // namespace

TEST_CASE("a set of addresses joins what touches, and meets only what overlaps") {
    const replay::AddressSet set = set_of({{20, 30}, {0, 4}, {8, 12}, {3, 8}, {22, 24}});
    CHECK(set.ranges() == 2);
    CHECK(set.meets(set_of({{11, 13}})));
    CHECK(set_of({{29, 99}}).meets(set));
    CHECK(!set.meets(set_of({{12, 20}, {30, 31}})));
}

TEST_CASE("what replay saw a kernel write takes the place of the guess from its arguments") {
    CHECK(beside_download({2040, 2044}, Certainty::possible) == Certainty::certain);
    CHECK(beside_download({2044, 2052}, Certainty::likely) == Certainty::possible);
}

TEST_CASE("a kernel and an operator surely clash if one reads what the other writes") {
    CHECK(beside_operator({2040, 2044}, false, Certainty::possible) == Certainty::certain);
    CHECK(beside_operator({2040, 2044}, true, Certainty::likely) == Certainty::likely);
    CHECK(beside_operator({2044, 2052}, true, Certainty::likely) == Certainty::possible);
}

}  // namespace gpudiag::test
