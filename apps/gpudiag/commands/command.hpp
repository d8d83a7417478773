#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "apps/gpudiag/commands/invocation.hpp"
#include "lib/harness/descriptor.hpp"

namespace gpudiag {

/// A subcommand: a check, or something that is built from checks or their records.
struct Command {
    std::string name;
    std::string question;
    Group group = Group::checks;
    std::vector<std::string> examples;
    std::span<const Parameter> parameters;

    /// These decide which of the shared options it has.
    std::string default_device;
    std::vector<FaultKind> faults;
    bool has_timeline = false;
    bool takes_records = false;
    bool takes_program = false;

    /// Throws a `UsageError` for whatever can be found wrong before any work.
    std::function<Invocation(const Arguments&, const CommonOptions&)> invoke;
};

/// The command that runs one check. The descriptor must outlive it.
Command command_of(const Descriptor& check);

}  // namespace gpudiag
