#include "lib/record/migration.hpp"

#include <algorithm>
#include <regex>

#include "lib/base/text.hpp"

namespace gpudiag {
namespace {

/// Where a field of `Result::card` stands in the table that `info` wrote in 0.1.0.
struct FieldInTable {
    std::string_view field;
    std::string_view row;
    std::regex cell;  ///< Its first group is a number, "on" or "off". "unknown" never matches.
};

const std::vector<FieldInTable>& fields_in_table() {
    using std::regex;
    static const std::vector<FieldInTable> fields{
        {"link_generation", "PCIe link", regex(R"((\d+)\.0 ×\d+, .*)")},
        {"link_width", "PCIe link", regex(R"(\d+\.0 ×(\d+), .*)")},
        {"best_link_generation", "PCIe link", regex(R"(.*, at best (\d+)\.0 ×\d+)")},
        {"best_link_width", "PCIe link", regex(R"(.*, at best \d+\.0 ×(\d+))")},
        {"ecc", "ECC", regex("(on|off)")},
        {"corrected_ecc_errors", "ECC errors", regex(R"((\d+) corrected, .*)")},
        {"uncorrected_ecc_errors", "ECC errors", regex(R"(.*, (\d+) uncorrected)")},
        {"rows_remapped_for_corrected", "remapped rows", regex(R"((\d+) for corrected .*)")},
        {"rows_remapped_for_uncorrected", "remapped rows", regex(R"(.*, (\d+) for uncorrected.*)")},
        {"best_sm_clock_mhz", "SM clock", regex(R"(.*, at best (\d+))")},
        {"best_memory_clock_mhz", "memory clock", regex(R"(.*, at best (\d+))")},
        {"mig", "MIG", regex("(on|off)")},
    };
    return fields;
}

/// Empty if there is no such row, or if its cell is longer than any that 0.1.0 wrote.
std::string cell_of(const Table& table, std::string_view label) {
    constexpr std::size_t longest_cell = 200;
    const auto row = std::ranges::find_if(table.rows, [&](const auto& cells) {
        return cells.size() == 2 && cells[0] == label && cells[1].size() <= longest_cell;
    });
    return row != table.rows.end() ? row->back() : "";
}

Values card_in(const Table& table) {
    Values card;
    for (const auto& [field, row, pattern] : fields_in_table()) {
        const std::string cell = cell_of(table, row);
        if (std::smatch match; std::regex_match(cell, match, pattern)) {
            const std::optional<std::size_t> count = to_number<std::size_t>(match.str(1));
            card.emplace_back(field, count ? Value(*count) : Value(match.str(1) == "on"));
        }
    }
    if (const std::string rows = cell_of(table, "remapped rows"); rows.find(',') < rows.size()) {
        card.emplace_back("remapping_pending", rows.find("await a reset") != std::string::npos);
        card.emplace_back("remapping_failed", rows.ends_with("one has failed"));
    }
    return card;
}

/// 0.1.0 did not load the link before it read it. An idle link lowers its generation, and may lower
/// its width too, which is then no defect.
void forget_idle_width(Result& result) {
    if (result.card_field("link_generation") != result.card_field("best_link_generation") &&
        result.card_field("link_width") != result.card_field("best_link_width")) {
        std::erase_if(result.card, [](const auto& field) { return field.first == "link_width"; });
    }
}

void add_card_fields(Result& info) {
    for (const Detail& detail : info.details) {
        if (const auto* table = std::get_if<Table>(&detail.content);
            table != nullptr && detail.setup) {
            std::ranges::move(card_in(*table), std::back_inserter(info.card));
        }
    }
    if (const std::optional<double> watts = info.metric("power_limit_watts")) {
        info.card.emplace_back("power_limit_watts", *watts);
    }
    forget_idle_width(info);
}

}  // namespace

void migrate(Record& record) {
    if (record.version != "0.1.0") {
        return;
    }
    for (Result& result : record.results) {
        if (result.check == "info" && result.card.empty()) {
            add_card_fields(result);
        }
        if (result.summary.ends_with("(stopped early)") && !result.metric("stopped_early")) {
            result.measure("stopped_early", 1);
        }
    }
}

}  // namespace gpudiag
