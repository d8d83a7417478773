#include "lib/record/causes.hpp"

#include <algorithm>

#include "lib/base/text.hpp"
#include "lib/platform/conventions.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/command_fixture.hpp"
#include "tests/support/program.hpp"

namespace gpudiag::test {

TEST_CASE("docs/causes.md has one row for each cause, with its suspect and its advice") {
    if (conventions::is_windows) {
        skip_for_lack_of("Linux, whose advice the page gives");
    }
    const std::string page = content_of(source_folder() / "docs/causes.md");
    std::vector<std::string> rows;
    for (const std::string_view line : split(page, '\n')) {
        if (line.starts_with("| `")) {
            std::erase(rows.emplace_back(line), '`');
        }
    }
    CHECK(rows.size() == all_causes().size());
    for (const CauseInfo& cause : all_causes()) {
        INFO(cause.name);
        CHECK(std::ranges::count_if(rows, [&](const std::string& row) {
                  return row.starts_with(fmt::format("| {} |", cause.name)) &&
                         row.ends_with(
                             fmt::format("| {} | {} |", name_of(cause.suspect), cause.advice));
              }) == 1);
    }
}

TEST_CASE("a finding takes from the table what it does not say itself") {
    const Finding plain{.cause = Cause::out_of_bounds};
    CHECK(plain.suspect == Suspect::program);
    CHECK(contains(plain.advice, "compute-sanitizer"));
    CHECK(result_of({.cause = Cause::device_busy}).findings.at(0).advice ==
          "run again when the GPU is free");
    CHECK(result_of({.cause = Cause::device_busy, .advice = "wait"}).findings.at(0).advice ==
          "wait");
}

}  // namespace gpudiag::test
