#include "lib/record/migration.hpp"

#include "lib/record/serialise.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/program.hpp"

namespace gpudiag::test {
namespace {

Record released_report() {
    return parse_record(content_of(source_folder() / "tests/released/0.1.0/report.json"));
}

/// Its result of `info`, migrated with other words in one row of the table.
Result info_with(const std::string& label, const std::string& cell) {
    Record record = released_report();
    for (auto& row : std::get<Table>(record.results.at(0).details.at(0).content).rows) {
        row.back() = row.front() == label ? cell : row.back();
    }
    migrate(record);
    return record.results.at(0);
}

Value whole_number(std::size_t count) { return count; }

}  // namespace

TEST_CASE("a report of 0.1.0 gains its card's fields, and nothing else changes") {
    Record record = released_report();
    migrate(record);
    const Values card = std::exchange(record.results.at(0).card, {});
    CHECK(card == Values{{"link_generation", whole_number(5)},
                         {"link_width", whole_number(16)},
                         {"best_link_generation", whole_number(5)},
                         {"best_link_width", whole_number(16)},
                         {"ecc", true},
                         {"corrected_ecc_errors", whole_number(0)},
                         {"uncorrected_ecc_errors", whole_number(0)},
                         {"rows_remapped_for_corrected", whole_number(0)},
                         {"rows_remapped_for_uncorrected", whole_number(0)},
                         {"best_sm_clock_mhz", whole_number(1980)},
                         {"best_memory_clock_mhz", whole_number(2619)},
                         {"mig", false},
                         {"remapping_pending", false},
                         {"remapping_failed", false},
                         {"power_limit_watts", 700.0}});
    CHECK(json_line(record) == json_line(released_report()));
}

TEST_CASE("damage on record in 0.1.0 becomes fields, and what was unknown stays so") {
    const Result damaged =
        info_with("remapped rows", "12 for corrected errors, 3 for uncorrected; one has failed");
    CHECK(damaged.card_field("rows_remapped_for_corrected") == whole_number(12));
    CHECK(damaged.card_field("rows_remapped_for_uncorrected") == whole_number(3));
    CHECK(damaged.card_field("remapping_failed") == Value(true));
    CHECK_FALSE(info_with("remapped rows", "unknown").card_field("remapping_failed"));
    CHECK_FALSE(info_with("ECC", "unknown").card_field("ecc"));
    CHECK_FALSE(info_with("SM clock", "9 MHz, at best unknown").card_field("best_sm_clock_mhz"));
}

TEST_CASE("a narrow link in 0.1.0 counts only if it was not idle") {
    const auto width_of = [](const char* cell) {
        return info_with("PCIe link", cell).card_field("link_width");
    };
    CHECK(width_of("5.0 ×4, at best 5.0 ×16") == whole_number(4));
    CHECK(width_of("1.0 ×16, at best 5.0 ×16") == whole_number(16));
    CHECK_FALSE(width_of("1.0 ×4, at best 5.0 ×16"));
}

TEST_CASE("work that 0.1.0 says was stopped early gains that metric") {
    Record record = released_report();
    record.results.back().summary += " (stopped early)";
    migrate(record);
    CHECK(record.results.back().metric("stopped_early") == 1);
    CHECK_FALSE(record.results.front().metric("stopped_early"));
}

}  // namespace gpudiag::test
