#include "checks/sm_sweep/coverage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "lib/base/text.hpp"

namespace gpudiag::sm_sweep {
namespace {

/// "SM 5", "SMs 5 and 9"
std::string sms_text(const std::set<SmId>& sms) {
    return (sms.size() == 1 ? "SM " : "SMs ") + list_of(words_for(sms));
}

}  // namespace

void SmCoverage::add(Unit unit, const SmMap& map, const Evidence& evidence) {
    Row& row = rows_[unit];
    row.reached.insert(map.sms.begin(), map.sms.end());
    row.reached.erase(unknown_sm);
    row.mismatches += evidence.mismatches;
    for (const auto& [sm, count] : evidence.by_sm) {
        row.wrong.insert(sm);
        const auto wrong_blocks = std::ranges::count(
            evidence.wrong_tiles, sm, [&](std::size_t block) { return map.sms[block]; });
        if (wrong_blocks >= 2 && wrong_blocks == std::ranges::count(map.sms, sm)) {
            row.always_wrong.insert(sm);
        }
    }
}

Detail SmCoverage::map() const {
    enum Cell : std::uint8_t { right, not_reached, wrong };
    std::set<SmId> seen;
    for (const auto& [unit, row] : rows_) {
        seen.insert(row.reached.begin(), row.reached.end());
    }
    Grid grid{.legend = {"right", "not reached", "wrong"}};
    for (const auto& [unit, row] : rows_) {
        std::vector<int>& cells = grid.rows.emplace_back();
        for (const SmId sm : seen) {
            const Cell unless_wrong = row.reached.contains(sm) ? right : not_reached;
            cells.push_back(row.wrong.contains(sm) ? wrong : unless_wrong);
        }
        cells.resize(std::max(cells.size(), sms_), not_reached);
        grid.labels.emplace_back(name_of(unit));
    }
    return {.title = "The SMs, by rising number", .content = std::move(grid)};
}

void SmCoverage::name_the_faulty(Result& result) const {
    std::map<std::set<SmId>, std::vector<std::string>> units_by_sms;
    std::set<SmId> wrong;
    std::set<SmId> always_wrong;
    for (const auto& [unit, row] : rows_) {
        if (!row.wrong.empty()) {
            units_by_sms[row.wrong].emplace_back(name_of(unit));
        }
        wrong.insert(row.wrong.begin(), row.wrong.end());
        always_wrong.insert(row.always_wrong.begin(), row.always_wrong.end());
    }
    // What is wrong all over the card, or on no known SM, is not the fault of some of them.
    if (wrong.empty() || wrong.contains(unknown_sm) ||
        wrong.size() > std::max<std::size_t>(1, sms_ / 4)) {
        return;
    }
    std::vector<std::string> parts;
    parts.reserve(units_by_sms.size());
    for (const auto& [sms, units] : units_by_sms) {
        parts.push_back(fmt::format(
            "{} {} wrong in {}", sms_text(sms), sms.size() == 1 ? "is" : "are",
            units.size() > 3 && units.size() == rows_.size() ? "every unit" : list_of(units)));
    }
    result.summary = fmt::format("{}", fmt::join(parts, "; "));
    result.measure("first_wrong_sm", *wrong.begin());
    if (!always_wrong.empty() && !result.has_finding(Cause::faulty_sm)) {
        result.findings.insert(
            result.findings.begin(),
            {.cause = Cause::faulty_sm,
             .evidence = fmt::format("All SMs did the same work, and {} got it wrong every time.",
                                     sms_text(always_wrong)),
             .advice = "set the clocks back to stock and run again; if the same SMs fail, have the "
                       "card replaced"});
    }
}

void SmCoverage::conclude(Result& result) const {
    std::size_t covered = sms_;
    result.mismatches = 0;
    for (const auto& [unit, row] : rows_) {
        covered = std::min(covered, row.reached.size());
        result.mismatches += row.mismatches;
    }
    result.measure("sms_covered", covered);
    result.measure("sms", sms_);
    result.measure("units", rows_.size());
    result.details.push_back(map());
    if (result.verdict == Verdict::fail) {
        name_the_faulty(result);
        return;
    }
    result.verdict = covered == sms_ ? Verdict::pass : Verdict::warn;
    result.summary =
        fmt::format("{} right on {} of {} SMs", count_of(rows_.size(), "unit"), covered, sms_);
    if (covered < sms_) {
        result.findings.push_back(
            {.cause = Cause::sms_not_reached,
             .evidence =
                 fmt::format("{} never got the work, and so {} not tested.",
                             count_of(sms_ - covered, "SM"), sms_ - covered == 1 ? "was" : "were"),
             .advice = "run it with the GPU to itself, and without a limit from MPS"});
    }
}

}  // namespace gpudiag::sm_sweep
