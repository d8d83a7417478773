#include "apps/gpudiag/cli/commands.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "checks/registry.hpp"
#include "checks/report/report.hpp"
#include "checks/selftest/selftest.hpp"
#include "kernels/base/text.hpp"

namespace gpudiag {
namespace {

Command command_of(const Descriptor* check) {
    return {.name = check->name,
            .question = check->question,
            .group = check->group,
            .examples = check->examples,
            .parameters = check->parameters,
            .default_device = check->default_device,
            .faults = check->faults,
            .has_timeline = check->has_timeline,
            .invoke = std::bind_front(make_invocation, std::cref(*check))};
}

/// How many letters must be added, dropped or changed (Levenshtein).
std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j < row.size(); ++j) {
            const std::size_t best =
                std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
            diagonal = std::exchange(row[j], best);
        }
    }
    return row.back();
}

}  // namespace

std::vector<Command> all_commands() {
    std::vector<Command> commands;
    std::ranges::transform(all_checks(), std::back_inserter(commands), command_of);
    commands.push_back(
        {.name = "report",
         .question = "Every check on every GPU, short, and ready to paste into a forum post",
         .group = Group::reports,
         .examples = {"gpudiag report", "gpudiag report --quick -o gpu.json",
                      "gpudiag report --skip burn,idle-latency -o report.md"},
         .parameters = report::parameters(),
         .default_device = "all",
         .faults = report::faults(),
         .invoke = make_report_invocation});
    commands.push_back({.name = "merge",
                        .question = "Which GPU of these many records is the odd one out?",
                        .group = Group::reports,
                        .examples = {"gpudiag merge runs.jsonl",
                                     "gpudiag merge --nodes records/*.json -o fleet.md"},
                        .parameters = merge::parameters(),
                        .takes_records = true,
                        .invoke = make_merge_invocation});
    commands.push_back({.name = std::string(selftest::name),
                        .question = "Would gpudiag notice a fault on this machine?",
                        .group = Group::tools,
                        .examples = {"gpudiag selftest", "gpudiag selftest --device cpu"},
                        .default_device = "0",
                        .invoke = make_selftest_invocation});

    std::vector<Command> grouped;
    for (std::size_t group = 0; group < group_names.size(); ++group) {
        std::ranges::copy_if(commands, std::back_inserter(grouped), [&](const Command& command) {
            return command.group == static_cast<Group>(group);
        });
    }
    return grouped;
}

std::optional<std::string> meant_by(std::string_view word, const std::vector<std::string>& names) {
    const auto distance = [&](const std::string& name) {
        return word.size() >= 3 && name.find(word) != std::string::npos ? 0
                                                                        : edit_distance(word, name);
    };
    const std::string nearest = std::ranges::min(names, {}, distance);
    const bool is_near = distance(nearest) <= std::min<std::size_t>(2, word.size() / 2);
    return is_near ? std::optional(nearest) : std::nullopt;
}

std::string suggestion_for(std::string_view word) {
    std::vector<std::string> names;
    std::ranges::transform(all_commands(), std::back_inserter(names), &Command::name);
    const auto meant = meant_by(word, names);
    return meant ? "did you mean " + *meant + "?" : "try " + list_of(names, "or");
}

}  // namespace gpudiag
