#include <cmath>

#include "checks/sqrt_chain/user_launch.hpp"
#include "checks/sqrt_chain/verify.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/catch.hpp"

namespace gpudiag::test {
namespace {

using sqrt_chain::Steps;

Steps<float> steps_of(const std::vector<float>& earlier, const std::vector<float>& last) {
    Steps<float> steps{{.values = HostArray<float>(last.size())}, HostArray<float>(earlier.size())};
    std::ranges::copy(earlier, steps.earlier.data());
    std::ranges::copy(last, steps.values.data());
    return steps;
}

Evidence judged(const std::vector<float>& inputs, const Steps<float>& steps, double bound = 0) {
    ThreadPool pool(1);
    sqrt_chain::RootStats stats;
    return sqrt_chain::verify<float>(pool, {.inputs = inputs}, steps, bound, stats);
}

std::vector<float> chain_of(std::size_t count, int depth) {
    std::vector<float> values(count);
    for (std::size_t i = 0; i < count; ++i) {
        values[i] = static_cast<float>(std::pow(static_cast<double>(i), std::ldexp(1, -depth)));
    }
    return values;
}

}  // namespace

TEST_CASE("the reference has the roots that mathematics gives") {
    const float nan = std::numeric_limits<float>::quiet_NaN();
    const auto root_of_two = std::bit_cast<float>(0x3fb504f3);
    CHECK(judged({4, 65536, 0x1p-148F, -0.0F, INFINITY, -1, nan},
                 steps_of({2, 256, 0x1p-74F, -0.0F, INFINITY, -nan, nan},
                          {root_of_two, 16, 0x1p-37F, -0.0F, INFINITY, nan, nan}))
              .mismatches == 0);
    CHECK(judged({-0.0F}, steps_of({}, {0})).mismatches == 1);
    CHECK(judged({-1}, steps_of({}, {std::bit_cast<float>(poison_word)})).mismatches == 1);
}

TEST_CASE("a wrong step is named even where the next root erases it") {
    const float almost_four = std::nextafter(4.0F, 5.0F);
    REQUIRE(std::sqrt(almost_four) == 2);
    const Evidence evidence = judged({256, 256}, steps_of({16, 16, 4, almost_four}, {2, 2}));
    CHECK(evidence.mismatches == 1);
    CHECK(evidence.output == 1);
    CHECK(evidence.first.at(0).index == 1);
}

TEST_CASE("the fast root may be one place off and flush subnormals, and no more") {
    const double bound = sqrt_chain::approximate_root_bound({.compute_capability = 90});
    CHECK(judged({1, 0x1p-140F}, steps_of({}, {1 + 0x1p-23F, 0}), bound).mismatches == 0);
    CHECK(judged({1, 0x1p-140F}, steps_of({}, {1 + 0x1p-22F, 0x1p-70F}), bound).mismatches == 2);
    const Result result =
        CommandFixture().run_one("sqrt-chain --n 1000 --data special --fast-math");
    CHECK((result.verdict == Verdict::pass && result.has_finding(Cause::flush_to_zero)));
    CHECK((result.metric("max_ulp") == 1 && result.metric("inexact_values") > 100));
}

TEST_CASE("sqrt-chain passes on the CPU back end for every type and kind of data") {
    CommandFixture commands;
    for (const char* data : {"index", "random", "special"}) {
        for (const char* size :
             {"--n 1", "--n 257 --depth 1 --dtype fp64", "--n 4097 --block-size 33"}) {
            commands.expect_pass(fmt::format("sqrt-chain --data {} {}", data, size));
        }
    }
    CHECK(commands.run_one("sqrt-chain --n 1000").compared == 21'000);
}

TEST_CASE("a fault in a later chunk is given its index in the whole") {
    const Result result =
        CommandFixture().run_one("sqrt-chain --n 40000 --depth 1024 --inject bit-flip:20000:0");
    CHECK(contains(result.summary, "at step 1024 of 1024"));
    CHECK(contains(result.summary, "index 20,000"));
    CHECK(result.findings.at(0).cause == Cause::bit_flip);
}

TEST_CASE("a user's launch that would fail is explained in numbers, and is not the card's fault") {
    CommandFixture commands;
    const auto explanation = [&](const std::string& options, Cause cause) {
        const Result result = commands.run_one("sqrt-chain --depth 1 " + options);
        CHECK(exit_code(result.verdict, false) == 2);
        CHECK((result.findings.at(0).cause == cause &&
               result.findings.at(0).suspect == Suspect::program));
        return result.findings.at(0).evidence + result.findings.at(0).advice;
    };
    CHECK(contains(explanation("--block-size 2048", Cause::launch_rejected), "from 1 to 1,024"));
    CHECK(contains(explanation("--block-size 0", Cause::launch_rejected),
                   "--block-size 256 --grid 1172"));
    CHECK(contains(explanation("--grid 0", Cause::launch_rejected), "0 blocks"));
    CHECK(contains(explanation("--n 5e9 --block-size 1", Cause::launch_rejected), "2,147,483,647"));
    CHECK(contains(explanation("--block-size 4 --grid 65535", Cause::tail_unwritten),
                   "The last 37,860"));

    const Result wide = commands.run_one("sqrt-chain --depth 1 --block-size 4");
    CHECK(wide.verdict == Verdict::pass);
    CHECK(contains(std::get<Text>(wide.details.at(0).content).text, "75,000 blocks"));
    CHECK_THROWS_AS(commands.run("sqrt-chain --fast-math --dtype fp64"), UsageError);
    CHECK_THROWS_AS(commands.run("sqrt-chain --exhaustive --n 5"), UsageError);
}

TEST_CASE("a user's roots are judged from an input file, an index column or their order") {
    const FileFixture files;
    files.put("plain.txt", text_of(chain_of(500, 3), 1, "{:.9g}"));
    CHECK(files.outcome("sqrt-chain --result @plain.txt --depth 3") == "pass rounding");
    CHECK(files.run("sqrt-chain --result @plain.txt --depth 4").verdict == Verdict::fail);
    files.put("six.txt", text_of(chain_of(500, 21), 1, "{:.6f}"));
    CHECK(files.outcome("sqrt-chain --result @six.txt") == "pass too-few-digits");
    files.put("cout.txt", text_of(chain_of(500, 21), 1, "{:g}"));
    CHECK(files.outcome("sqrt-chain --result @cout.txt") == "pass too-few-digits");
    files.put("sparse.txt", "16 2.000000\n81 3.000000\n10000 10.000000\n");
    CHECK(files.outcome("sqrt-chain --result @sparse.txt --depth 2") == "pass");

    files.put("x.npy", npy_of<float>({4, 0x1p-140F, 9, 0x1p-130F}, {4}));
    files.put("y.npy", npy_of<float>({2, 0, 3, 0}, {4}));
    CHECK(files.outcome("sqrt-chain --input @x.npy --result @y.npy --depth 1") ==
          "fail flush-to-zero");
    CHECK(files.outcome("sqrt-chain --input @x.npy --result @y.npy --depth 1 --fast-math") ==
          "pass");
    CHECK(files.outcome("sqrt-chain --input @x.npy --result @six.txt") == "error bad-input");
    CHECK(files.run("sqrt-chain --input @x.npy").compared == 4 * 21);
}

TEST_CASE("among all floats, one wrong last bit past the first chunk shows in its sum", "[long]") {
    const Result result =
        CommandFixture().run_one("sqrt-chain --exhaustive --inject bit-flip:40000000:0");
    CHECK(result.verdict == Verdict::fail);
    CHECK_THAT(result.summary, has("at index 40,000,000"));
}

}  // namespace gpudiag::test
