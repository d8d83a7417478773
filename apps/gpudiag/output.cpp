#include "apps/gpudiag/output.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <iostream>
#include <system_error>

#include "apps/gpudiag/render/phrases.hpp"
#include "apps/gpudiag/render/timeline.hpp"
#include "lib/platform/atomic_file.hpp"
#include "lib/platform/host.hpp"
#include "lib/platform/system.hpp"

namespace gpudiag {
namespace {

/// Calls `write`, and complains if the file could not be written.
bool attempt(const std::filesystem::path& path, const std::function<void()>& write) {
    try {
        write();
        return true;
    } catch (const std::system_error& error) {
        print_error(fmt::format("cannot write '{}': {}", path.string(), error.code().message()));
        return false;
    }
}

/// An earlier run's measurements are worth more than none. Says so if they are kept.
bool may_replace(const std::filesystem::path& path, bool has_measurements) {
    if (std::error_code ignored; has_measurements || !std::filesystem::exists(path, ignored)) {
        return true;
    }
    print_error(fmt::format("nothing was measured, so '{}' stays as it was", path.string()));
    return false;
}

bool wants_colour() { return is_terminal(stdout) && environment_variable("NO_COLOR").empty(); }

}  // namespace

void print_error(std::string_view message) {
    std::cerr << fmt::format("gpudiag: {}\n", printable(message));
}

/// In one write, so that the lines of runs that append to one file never mix.
bool print(std::string_view text) {
    static_cast<void>(std::setvbuf(stdout, nullptr, _IONBF, 0));
    if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size()) {
        return true;
    }
    if (errno != EPIPE) {
        print_error("cannot write to standard output: " + std::generic_category().message(errno));
    }
    return false;
}

/// The files first: a closed pipe on standard output ends the program.
bool deliver(const Record& record, std::span<const Result> sampled, const Invocation& invocation) {
    bool delivered = true;
    const auto write = [&](const std::filesystem::path& path,
                           const std::function<void(std::ostream&)>& content) {
        delivered &= path.empty() || attempt(path, [&] { write_atomically(path, content); });
    };
    const TextStyle in_files{.verbosity = std::max(invocation.verbosity, Verbosity::normal),
                             .view = invocation.view};
    for (const OutputFile& file : invocation.outputs) {
        write(file.path, [&](std::ostream& out) { out << render(record, file.format, in_files); });
    }
    if (may_replace(invocation.plot, has_series(record))) {
        write(invocation.plot, [&](std::ostream& out) { out << render_plot(record); });
    }
    if (may_replace(invocation.samples, has_samples(sampled))) {
        write(invocation.samples, [&](std::ostream& out) { write_samples(out, sampled); });
    }

    std::string shown = render(
        record, invocation.format,
        {.verbosity = invocation.verbosity, .colour = wants_colour(), .view = invocation.view});
    if (!invocation.new_report.empty()) {
        delivered &= attempt(invocation.new_report, [&] {
            const auto path = write_new_file(invocation.new_report, [&](std::ostream& out) {
                out << render(record, Format::markdown, in_files);
            });
            if (invocation.format == Format::text && invocation.verbosity != Verbosity::quiet) {
                shown += fmt::format("The report to paste is in {}\n", path.string());
            }
        });
    }
    return print(shown) && delivered;
}

}  // namespace gpudiag
