#include "lib/record/serialise.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/program.hpp"

namespace gpudiag::test {
namespace {

struct Report {
    int card = 0;
    int day = 1;
    std::size_t lanes = 16;
    bool ecc = true;
    std::string vbios = "96.00";
    double tflops = 50;
    std::string driver = "570.1";
    std::vector<Metric> more_metrics;
};

/// The row of each card, by its number.
std::map<int, Result> merged_rows(const std::vector<Report>& reports) {
    std::string lines;
    for (const Report& report : reports) {
        const DeviceId device{
            .index = report.card, .name = "A", .uuid = fmt::format("GPU-{:08x}", report.card)};
        const Result info{
            .check = "info",
            .device = device,
            .verdict = Verdict::pass,
            .card = {{"link_width", report.lanes}, {"ecc", report.ecc}, {"vbios", report.vbios}}};
        Result burn{.check = "burn",
                    .case_name = "burn",
                    .device = device,
                    .verdict = Verdict::pass,
                    .metrics = report.more_metrics};
        burn.measure("tflops", report.tflops);
        burn.measure("kernel_seconds", 1);
        lines += json_line({.started = fmt::format("2026-01-{:02}", report.day),
                            .verdict = Verdict::pass,
                            .environment = {{"driver", report.driver}},
                            .results = {info, burn}}) +
                 "\n";
    }
    const TempFolder folder;
    folder.write("runs", lines);
    std::map<int, Result> rows;
    for (const Result& row : shell("gpudiag merge runs --json", folder).record().results) {
        rows[row.device.index.value_or(-1)] = row;
    }
    return rows;
}

}  // namespace

TEST_CASE("merge names the odd one out in each field, and warns only where it is the worse") {
    auto rows = merged_rows(
        {{0}, {.card = 1, .lanes = 4}, {.card = 2, .ecc = false}, {.card = 3, .vbios = "97.00"}});
    CHECK(rows[0].verdict == Verdict::pass);
    CHECK(rows[1].has_finding(Cause::differs_from_peers));
    CHECK_THAT(rows[1].summary, has("PCIe lanes 4, where the others have 16"));
    CHECK_THAT(rows[2].summary, has("ECC off, where the others have on"));
    CHECK(rows[2].verdict == Verdict::warn);
    CHECK_THAT(rows[3].summary, has("VBIOS 97.00"));
    CHECK(rows[3].verdict == Verdict::pass);
}

TEST_CASE("of two cards, the one with fewer lanes is the odd one out") {
    auto rows = merged_rows({{.card = 0, .lanes = 4}, {1}});
    CHECK(rows[0].verdict == Verdict::warn);
    CHECK(rows[1].verdict == Verdict::pass);
}

TEST_CASE("merge names a card's change over time, in whatever order the records come") {
    const Result slower = merged_rows({{.day = 9, .tflops = 30, .driver = "580.2"}, {.day = 2}})[0];
    REQUIRE(slower.has_finding(Cause::slower_than_before));
    CHECK_THAT(slower.summary, has("40% slower"));
    CHECK_THAT(slower.findings.front().evidence, has("from 570.1 to 580.2"));
    CHECK_THAT(merged_rows({{.day = 1}, {.day = 2, .lanes = 8}})[0].summary,
               has("8, where it had 16"));
}

TEST_CASE("one slow run, or a card that became faster, is no finding") {
    CHECK(merged_rows({{.day = 1}, {.day = 2, .tflops = 30}})[0].verdict == Verdict::pass);
    CHECK(merged_rows({{.day = 1, .tflops = 30}, {.day = 2, .driver = "580.2"}})[0].verdict ==
          Verdict::pass);
}

TEST_CASE("a burn that was stopped early does not count as right") {
    const Result row = merged_rows({{.more_metrics = {{"stopped_early", 1}}}})[0];
    CHECK(row.verdict == Verdict::error);
    CHECK(row.has_finding(Cause::interrupted));
}

}  // namespace gpudiag::test
