#include "apps/gpudiag/dispatch.hpp"

#include "apps/gpudiag/build_facts.hpp"
#include "apps/gpudiag/cli/command_line.hpp"
#include "apps/gpudiag/output.hpp"
#include "lib/platform/process.hpp"
#include "lib/platform/system.hpp"
#include "lib/record/serialise.hpp"

namespace gpudiag {
namespace {

constexpr int could_not_judge = 2;

int carry_out(const Invocation& invocation) {
    const Stopwatch stopwatch;
    Record record{
        .version = program_version(), .started = time_now(), .command = invocation.command};
    const std::optional<int> interruption = invocation.execute(invocation, record);
    record.verdict = worst_verdict(record.results);
    record.seconds = stopwatch.elapsed();

    // Every format is drawn from the record as a reader of its JSON would get it.
    const Record shown =
        parse_record(json_line(invocation.identify ? record : redacted(record, own_identity())));
    const bool delivered = deliver(shown, record.results, invocation);
    if (interruption) {
        die_by(*interruption);
    }
    const int code = exit_code(record.verdict, invocation.strict);
    return code == 0 && !delivered ? could_not_judge : code;
}

}  // namespace

int run(std::span<const std::string> arguments) {
    try {
        const auto parsed = parse_command_line(arguments);
        if (const auto* reply = std::get_if<Reply>(&parsed)) {
            return print(reply->text) && reply->was_asked_for ? 0 : could_not_judge;
        }
        return carry_out(std::get<Invocation>(parsed));
    } catch (const std::exception& error) {
        print_error(error.what());
        return could_not_judge;
    }
}

}  // namespace gpudiag
