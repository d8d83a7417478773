#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "apps/gpudiag/render/formats.hpp"
#include "lib/harness/job.hpp"

namespace gpudiag {

struct OutputFile {
    std::filesystem::path path;
    Format format = Format::text;
};

/// A command line, understood and found valid.
struct Invocation {
    std::string command;  ///< As it could be typed again.
    /// Fills in the record, and returns the signal that cut the work short, if any did.
    std::function<std::optional<int>(const Invocation&, Record&)> execute;

    std::vector<Job> jobs;
    std::vector<std::string> devices;
    std::optional<std::size_t> expected_gpus;

    /// May amend or replace one device's results, and returns paragraphs on them all.
    std::function<std::vector<std::string>(std::vector<Result>&)> conclude;
    Format format = Format::text;
    Verbosity verbosity = Verbosity::normal;
    View view = View::check;
    std::vector<OutputFile> outputs;
    std::string plot;  ///< These three files are not wanted if their names are empty.
    std::string samples;
    std::string new_report;  ///< Markdown, under a numbered name if this one is taken.
    bool strict = false;
    bool identify = false;
};

/// The options of every check, as they were written.
struct CommonOptions {
    std::vector<std::string> files;
    std::vector<std::string> program;  ///< With its arguments.
    std::optional<std::string> device;
    std::optional<std::string> expect_gpus;
    std::string seed = "1";
    std::string repeat = "1";
    std::optional<std::string> timeout;
    std::string format = "text";
    std::vector<std::string> outputs;
    std::optional<std::string> plot;
    std::optional<std::string> samples;
    std::optional<std::string> save;
    std::optional<std::string> inject;
    std::optional<std::string> cuda_libs;
    bool json = false;
    bool quiet = false;
    bool verbose = false;
    bool strict = false;
    bool identify = false;
};

/// Calls `read(text)`, and puts the option's name before any complaint.
template <class Read>
auto read_option(const std::string& name, const std::string& text, Read read) {
    try {
        return read(text);
    } catch (const UsageError& error) {
        throw UsageError(name + ": " + error.what());
    }
}

// These three are for `read_option`.

/// Makes it, unless it exists.
std::string make_folder(const std::string& folder);

/// A folder of this run's own inside that one. It is not made yet.
std::string read_save_folder(const std::string& parent);

std::string read_library_folder(const std::string& folder);

// Each throws a `UsageError` that names the option at fault.

Settings read_settings(const CommonOptions& options);

/// All that is about output, with nothing to execute yet. The `inputs` must not be written over.
Invocation output_of(const CommonOptions& options, const std::vector<std::string>& inputs);

/// One that runs these jobs on the devices that the options name.
Invocation invocation_of(const std::vector<Job>& jobs, const CommonOptions& options);

}  // namespace gpudiag
