#include "apps/gpudiag/run.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <system_error>

#include "apps/gpudiag/cli/command_line.hpp"
#include "apps/gpudiag/posix/process.hpp"
#include "apps/gpudiag/posix/system.hpp"
#include "apps/gpudiag/render/phrases.hpp"
#include "apps/gpudiag/render/status_line.hpp"
#include "apps/gpudiag/render/timeline.hpp"
#include "apps/gpudiag/supervisor/supervisor.hpp"
#include "checks/core/serialise.hpp"
#include "checks/files/whole_file.hpp"
#include "kernels/runtime/gpus.hpp"

namespace gpudiag {
namespace {

constexpr int could_not_judge = 2;

void complain(std::string_view message) {
    std::cerr << fmt::format("gpudiag: {}\n", printable(message));
}

/// In one write, so that the lines of runs that append to one file never mix.
bool print(std::string_view text) {
    static_cast<void>(std::setvbuf(stdout, nullptr, _IONBF, 0));
    if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size()) {
        return true;
    }
    if (errno != EPIPE) {
        complain("cannot write to standard output: " + std::generic_category().message(errno));
    }
    return false;
}

Outcome run_jobs(const Invocation& invocation) {
    StatusLine status(invocation.verbosity != Verbosity::quiet);
    return supervise(invocation.jobs, invocation.devices,
                     [&](const std::string& line) { status.show(line); });
}

void fill_in(Record& record, const Invocation& invocation, Outcome outcome) {
    record.environment.merge(outcome.environment);
    if (const std::string cuda = built_in_cuda_version(); !cuda.empty()) {
        record.environment["cuda"] = cuda;
    }
    for (std::vector<Result>& results : outcome.by_device) {
        const std::string about =
            outcome.by_device.size() > 1 ? device_label(results.front().device) + ": " : "";
        if (invocation.conclude) {
            for (const std::string& paragraph : invocation.conclude(results)) {
                record.conclusion.push_back(about + paragraph);
            }
        }
        record.results.insert(record.results.end(), results.begin(), results.end());
    }
    record.verdict = worst_verdict(record.results);
}

/// The files first: a closed pipe on standard output ends the program.
/// `sampled` is the results with their samples, which a record lacks.
bool deliver(const Record& record, std::span<const Result> sampled, const Invocation& invocation) {
    bool delivered = true;
    const auto write = [&](const std::filesystem::path& path,
                           const std::function<void(std::ostream&)>& content) {
        try {
            if (!path.empty()) {
                write_whole_file(path, content);
            }
        } catch (const std::system_error& error) {
            complain(fmt::format("cannot write '{}': {}", path.string(), error.code().message()));
            delivered = false;
        }
    };
    for (const OutputFile& file : invocation.outputs) {
        write(file.path, [&](std::ostream& out) {
            out << render(record, file.format,
                          {.verbosity = std::max(invocation.verbosity, Verbosity::normal)});
        });
    }
    write(invocation.plot, [&](std::ostream& out) { out << render_plot(record); });
    write(invocation.samples, [&](std::ostream& out) { write_samples(out, sampled); });
    const char* const no_colour = std::getenv("NO_COLOR");
    const TextStyle style{
        .verbosity = invocation.verbosity,
        .colour = is_terminal(stdout) && (no_colour == nullptr || *no_colour == '\0')};
    return print(render(record, invocation.format, style)) && delivered;
}

int run_check(const Invocation& invocation) {
    const Stopwatch stopwatch;
    Record record{.version = GPUDIAG_VERSION,
                  .started = time_now(),
                  .command = invocation.command,
                  .environment = describe_system()};
    Outcome outcome = run_jobs(invocation);
    const std::optional<int> interruption = outcome.interruption;
    fill_in(record, invocation, std::move(outcome));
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
            return print(reply->text) ? 0 : could_not_judge;
        }
        return run_check(std::get<Invocation>(parsed));
    } catch (const std::exception& error) {
        complain(error.what());
        return could_not_judge;
    }
}

}  // namespace gpudiag
