#include "checks/matmul/descriptor.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/command_fixture.hpp"

namespace gpudiag::test {
namespace {

Footprint no_footprint(const Params& /*params*/, std::size_t /*threads*/) { return {}; }

/// The result of a check that consists of `run`, and whether it lost the context.
std::pair<Result, bool> run_made_up(Result (*run)(Context&), bool optional = false) {
    const Descriptor check{.footprint = no_footprint, .run = run};
    const Job job{.check = &check,
                  .what = {.params = Params(check.parameters, {}), .optional = optional}};
    RecordedProgress progress;
    JobRunner runner("cpu", {.bytes = 1U << 30U}, std::span(&job, 1), progress);
    Result result = runner.run(job);
    return {std::move(result), runner.context_lost()};
}

}  // namespace

TEST_CASE("a check gets to run however early the device failed to start") {
    const Descriptor check{.footprint = no_footprint,
                           .run = [](Context&) { return Result{.summary = "it ran"}; }};
    const Job job{.check = &check, .what = {.params = Params(check.parameters, {})}};
    RecordedProgress progress;
    JobRunner runner("9999", {.bytes = 1U << 30U}, std::span(&job, 1), progress);
    runner.run(job);  // By its end the start has failed.
    const Result result = runner.run(job);
    CHECK(result.summary == "it ran");
    CHECK(result.verdict == Verdict::error);
}

TEST_CASE("a check cannot pass without comparing anything") {
    CHECK(run_made_up([](Context&) { return Result{.verdict = Verdict::pass}; }).first.verdict ==
          Verdict::error);
}

TEST_CASE("a sticky error names its stage and ends the worker") {
    const auto [result, context_lost] = run_made_up([](Context& context) {
        context.device().stages().on_device(
            "running it", {}, [] { throw Error({.cause = Cause::cuda_error, .sticky = true}); });
        return Result{};
    });
    CHECK(result.verdict == Verdict::fail);
    CHECK(result.stage == "running it");
    CHECK(context_lost);
}

TEST_CASE("a missing library is a skip only for a case that was not asked for by name") {
    const auto run = [](Context&) -> Result { throw Error({.cause = Cause::library_missing}); };
    CHECK(run_made_up(run, true).first.verdict == Verdict::skip);
    CHECK(run_made_up(run, false).first.verdict == Verdict::error);
}

TEST_CASE("work that was done without a library keeps its verdict") {
    const auto run = [](Context&) {
        return Result{.verdict = Verdict::fail, .findings = {{.cause = Cause::library_missing}}};
    };
    CHECK(run_made_up(run, true).first.verdict == Verdict::fail);
}

TEST_CASE("a refused host allocation is an error, not a fail") {
    const Result result = run_made_up([](Context&) -> Result { throw std::bad_alloc(); }).first;
    CHECK(result.verdict == Verdict::error);
    CHECK(result.has_finding(Cause::out_of_memory));
}

TEST_CASE("a size that does not fit is refused with what it needs and a size that does") {
    const Descriptor& check = matmul::descriptor();
    const MemoryBudget budget{.host = {.bytes = std::size_t{64} << 30U},
                              .device_bytes = std::size_t{4} << 30U};
    const auto refusal = [&](const Arguments& arguments) {
        try {
            require_fit(check, Params(check.parameters, arguments), budget);
        } catch (const Error& error) {
            return error.problem().evidence + " " + error.problem().advice;
        }
        return std::string();
    };
    // Three matrices of 4 n² bytes in 4 GiB less 128 MiB: n = 18,620.
    CHECK(refusal({{"n", "20000"}}) ==
          "It needs 4.5 GiB of GPU memory, and 3.9 GiB can be had. --n 18600 would fit");
    CHECK(refusal({{"n", "18600"}}).empty());
    CHECK(contains(refusal({{"n", "8"}, {"m", "1e12"}}), "--m "));
    CHECK(contains(refusal({{"n", "1e12"}, {"batch", "1e12"}}), "EiB"));
}

}  // namespace gpudiag::test
