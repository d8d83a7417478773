#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "apps/gpudiag/render/formats.hpp"
#include "checks/core/job.hpp"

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
    Format format = Format::text;
    Verbosity verbosity = Verbosity::normal;
    std::vector<OutputFile> outputs;
    bool strict = false;
    bool identify = false;
};

/// The options of every check, as they were written.
struct CommonOptions {
    std::string device = "0";
    std::string seed = "1";
    std::string repeat = "1";
    std::optional<std::string> timeout;
    std::string format = "text";
    std::vector<std::string> outputs;
    std::optional<std::string> save;
    std::optional<std::string> inject;
    std::optional<std::string> cuda_libs;
    bool json = false;
    bool quiet = false;
    bool verbose = false;
    bool strict = false;
    bool identify = false;
};

/// Throws a `UsageError` for whatever can be found wrong before any work.
Invocation make_invocation(const Descriptor& check, const Arguments& arguments,
                           const CommonOptions& options);

}  // namespace gpudiag
