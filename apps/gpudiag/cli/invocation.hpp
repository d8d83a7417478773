#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "apps/gpudiag/render/formats.hpp"
#include "checks/core/job.hpp"
#include "checks/merge/merge.hpp"

namespace gpudiag {

struct OutputFile {
    std::filesystem::path path;
    Format format = Format::text;
};

/// A command line, understood and found valid.
struct Invocation {
    std::string command;  ///< As it could be typed again.
    std::vector<Job> jobs;
    std::vector<std::string> devices;
    std::optional<std::size_t> expected_gpus;

    /// In place of jobs.
    std::optional<merge::Request> merging;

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

/// Each throws a `UsageError` for whatever can be found wrong before any work.
Invocation make_invocation(const Descriptor& check, const Arguments& arguments,
                           const CommonOptions& options);
Invocation make_report_invocation(const Arguments& arguments, const CommonOptions& options);
Invocation make_merge_invocation(const Arguments& arguments, const CommonOptions& options);
Invocation make_selftest_invocation(const Arguments& arguments, const CommonOptions& options);

}  // namespace gpudiag
