#include <algorithm>
#include <cmath>

#include "checks/info/arithmetic.hpp"
#include "lib/base/dtype.hpp"
#include "tests/support/catch.hpp"

namespace gpudiag::test {

TEST_CASE("the probe tells a mode of arithmetic from a wrong value") {
    const std::vector<float> given = info::probe_values(Random(1));
    const auto judged = [&](auto change) {
        std::vector<float> returned(given.size());
        std::ranges::transform(given, returned.begin(), change);
        return info::verify_probe(given, returned, "it");
    };
    CHECK(judged([](float x) { return x; }).summary ==
          "an fp32 product by it is really fp32, and subnormals survive");

    for (const auto narrow : {round_to, truncate_to}) {
        const Result tf32 =
            judged([&](float x) { return static_cast<float>(narrow(Dtype::tf32, x)); });
        CHECK((tf32.verdict == Verdict::warn && tf32.has_finding(Cause::reduced_precision)));
    }
    const Result flushed = judged([](float x) { return std::isnormal(x) ? x : 0; });
    CHECK((flushed.verdict == Verdict::pass && flushed.has_finding(Cause::flush_to_zero)));

    const Result wrong = judged(
        [&](float x) { return x == given[7] ? static_cast<float>(round_to(Dtype::tf32, x)) : x; });
    CHECK(wrong.verdict == Verdict::fail);
}

}  // namespace gpudiag::test
