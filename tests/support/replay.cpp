#include "tests/support/replay.hpp"

#include "lib/base/text.hpp"
#include "lib/watch/process_judge.hpp"
#include "lib/watch/trace_json.hpp"
#include "lib/watch/verdict.hpp"

namespace gpudiag::test {

std::vector<Events> parse_runs(std::string_view text) {
    std::vector<Events> runs(1);
    for (const std::string_view line : split(text, '\n')) {
        if (line.empty()) {
            runs.emplace_back();
        } else {
            runs.back().push_back(watch::parse_event(line));
        }
    }
    std::erase_if(runs, [](const Events& events) { return events.empty(); });
    return runs;
}

Result replay(std::span<const Events> runs) {
    const auto no_symbols = [](const auto& /*file*/, const auto& /*offsets*/) {
        return std::vector<watch::SourceLine>();
    };
    watch::RunsJudge judge(true);
    for (const Events& events : runs) {
        watch::ProcessJudge process(no_symbols, watch::most_fingerprints);
        for (const trace::Event& event : events) {
            process.add(event);
        }
        judge.add({.observed = std::move(process).finish({.calls = events.size()}),
                   .exit = exit_status_of(0)});
    }
    return judge.result();
}

}  // namespace gpudiag::test
