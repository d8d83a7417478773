#include <cmath>

#include "lib/platform/conventions.hpp"
#include "lib/record/serialise.hpp"
#include "tests/support/catch.hpp"

namespace gpudiag::test {
namespace {

Record example() {
    return {
        .command =
            "gpudiag matmul -d GPU-1a2b3c4d-1111-2222-3333-444455556666 --save /home/kit/out -o "
            "/scratch/kit/r.json",
        .verdict = Verdict::fail,
        .environment = {{"host", "node17"}, {"os", "Linux"}},
        .results = {{.device = {.index = 0,
                                .name = "Card",
                                .uuid = "GPU-1a2b3c4d-1111-2222-3333-444455556666",
                                .serial = "987654"},
                     .params = {{"n", std::size_t{5}}, {"idle", std::vector{0.5}}},
                     .verdict = Verdict::fail,
                     .summary = "a kit of /home/kitchen, and a bad byte \xff",
                     .compared = std::size_t{1} << 40U,
                     .metrics = {{"a", NAN}, {"b", -INFINITY}, {"c", 3}},
                     .details = {note("text"), {.title = "t", .content = Table{{"x"}, {{"1"}}}}},
                     .findings = {{.cause = Cause::bit_flip, .suspect = Suspect::hardware}}}}};
}

}  // namespace

TEST_CASE(
    "a record is one line of JSON, with non-finite numbers as strings, and reads back whole") {
    const std::string line = json_line(example());
    CHECK_FALSE(contains(line, "\n"));
    CHECK(contains(line, R"("metrics":{"a":"nan","b":"-inf","c":3})"));
    CHECK(contains(line, R"("compared":1099511627776)"));
    CHECK(contains(line, "bad byte \xef\xbf\xbd"));
    CHECK(json_line(parse_record(line)) == line);
}

TEST_CASE("a redacted record names no host, user, serial number or full UUID") {
    const std::string line = json_line(redacted(example(), {.user = "kit", .home = "/home/kit/"}));
    for (const char* secret : {"node17", "987654", "1111", "/kit/"}) {
        CHECK_FALSE(contains(line, secret));
    }
    CHECK(contains(line,
                   conventions::is_windows
                       ? "-d GPU-1a2b3c4d --save %USERPROFILE%/out -o /scratch/%USERNAME%/r.json"
                       : "-d GPU-1a2b3c4d --save ~/out -o /scratch/$USER/r.json"));
    CHECK(contains(line, R"("id":"1a2b3c4d")"));
    CHECK(contains(line, "a kit of /home/kitchen"));
}

TEST_CASE("a run's verdict is its worst, and a skip counts only if nothing was compared") {
    using enum Verdict;
    const auto code = [](Verdict first, Verdict second, bool strict = false) {
        return exit_code(
            worst_verdict(std::vector<Result>{{.verdict = first}, {.verdict = second}}), strict);
    };
    CHECK(code(pass, skip) == 0);
    CHECK(code(skip, skip) == 2);
    CHECK(code(warn, pass) == 0);
    CHECK(code(warn, pass, true) == 1);
    CHECK(code(error, warn) == 2);
    CHECK(code(error, fail) == 1);
    CHECK(code(hang, error) == 1);
}

TEST_CASE("trouble that is not the card's is never a fail") {
    for (const Cause cause :
         {Cause::no_driver, Cause::out_of_memory, Cause::device_busy, Cause::interrupted,
          Cause::launch_rejected, Cause::library_missing, Cause::bad_input}) {
        CHECK(result_of({.cause = cause}).verdict == Verdict::error);
    }
    CHECK(result_of({.cause = Cause::unsupported}).verdict == Verdict::skip);
    CHECK(result_of({.cause = Cause::cuda_error}).verdict == Verdict::fail);
}

}  // namespace gpudiag::test
