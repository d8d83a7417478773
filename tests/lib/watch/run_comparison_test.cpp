#include "tests/support/catch.hpp"
#include "tests/support/made_trace.hpp"

namespace gpudiag::test {
namespace {

/// A kernel works inside a pool of many arrays, as PyTorch's do, and its result is downloaded.
Events run_in_pool(std::uint64_t result, const std::string& kernel = "add") {
    constexpr trace::BufferId pool = 4;
    constexpr Range bytes{0, 4000};
    const trace::Statistics values{.hash = result, .unordered_hash = result};
    MadeTrace made;
    made.add(trace::Allocated{.buffer = pool,
                              .kind = trace::MemoryKind::mapping,
                              .address = MadeTrace::address_of(pool),
                              .bytes = bytes.size(),
                              .is_poisoned = true});
    made.launch({.kernel = kernel,
                 .arguments = {MadeTrace::address_of(pool), MadeTrace::address_of(pool), 1000},
                 .finishes = false});
    made.add(trace::Scanned{std::get<trace::Launched>(made.events().back()).id,
                            {{pool, bytes, values}}});
    made.add(trace::Copied{.call = made.call("cudaMemcpy", trace::CallKind::copy),
                           .id = 99,
                           .stream = trace::legacy_stream,
                           .from = {trace::Space::device, pool},
                           .to = {trace::Space::pageable},
                           .row_bytes = bytes.size(),
                           .results_to_come = 1});
    return made.add(trace::Inspected{99, {.statistics = values}}).events();
}

/// The runs take the two poisons in turn.
Result with_results(std::initializer_list<std::uint64_t> results) {
    std::vector<Events> runs;
    std::ranges::transform(results, std::back_inserter(runs),
                           [](std::uint64_t result) { return run_in_pool(result); });
    return judge_traces(runs);
}

}  // namespace

TEST_CASE("a result that follows the poison in a pool is not blamed on a race") {
    const Result result = with_results({1, 2, 1});
    CHECK(result.verdict == Verdict::warn);
    CHECK(result.has_finding(Cause::unset_memory));
    CHECK(!result.has_finding(Cause::race));
}

TEST_CASE("a race in a pool is a failure only if runs with the same poison differ") {
    CHECK(with_results({1, 1}).verdict == Verdict::pass);
    CHECK(with_results({1, 2}).verdict == Verdict::warn);
    const Result result = with_results({1, 2, 3});
    CHECK(result.verdict == Verdict::fail);
    CHECK(result.has_finding(Cause::race));
}

TEST_CASE("runs that choose different kernels are not called a race, and may be autotuned") {
    const Result result =
        judge_traces(std::array{run_in_pool(1, "winograd"), run_in_pool(2, "direct")});
    CHECK(result.verdict == Verdict::warn);
    CHECK_THAT(result.summary, has("different calls"));
    REQUIRE(result.findings.size() == 1);
    CHECK_THAT(result.findings.front().advice, has("cudnn.benchmark"));
}

}  // namespace gpudiag::test
