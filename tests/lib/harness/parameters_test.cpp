#include "lib/harness/parameters.hpp"

#include "lib/base/error.hpp"
#include "tests/support/catch.hpp"

namespace gpudiag::test {

TEST_CASE("a size is a whole number within its limits, however it is written") {
    CHECK(parse_count("2000") == 2000);
    CHECK(parse_count("1e6") == 1'000'000);
    CHECK(parse_count("2.5e3") == 2500);
    for (const char* text : {"0", "-5", "abc", "", "1.5", "1e30", "nan", "inf", "12 ", "0x10",
                             "2,000", "18446744073709551617"}) {
        CHECK_THROWS_AS(parse_count(text), UsageError);
    }
}

TEST_CASE("a duration takes a unit, and is seconds without one") {
    CHECK(parse_duration("5ms") == Seconds(0.005));
    CHECK(parse_duration("10m") == Seconds(600));
    CHECK(parse_duration("2h") == Seconds(7200));
    CHECK(parse_duration("1.5") == Seconds(1.5));
    for (const char* text : {"0", "-1s", "s", "5 s", "5d", "inf", "nan", "1e99h"}) {
        CHECK_THROWS_AS(parse_duration(text), UsageError);
    }
}

TEST_CASE("parameters fall back on their defaults, and reproduce only what differs") {
    const std::vector declared{count_parameter("n", "8", ""),
                               count_parameter("m", "", "").defaulting_to("n"),
                               flag_parameter("fast-math", ""), file_parameter("input", "")};
    const Params params(declared, {{"n", "1e3"}, {"input", "-odd"}});
    CHECK(params.count("m") == 1000);
    CHECK(params.with("m", "5").count("m") == 5);
    CHECK(params.values()[2] == std::pair<std::string, Value>{"fast_math", false});
    CHECK(params.with("fast-math", "true").command_words() ==
          std::vector<std::string>{"--n", "1e3", "--fast-math", "--input", "./-odd"});
    CHECK(Params(declared, {}).with("n", "8").command_words().empty());
}

}  // namespace gpudiag::test
