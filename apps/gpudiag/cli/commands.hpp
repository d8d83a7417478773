#pragma once

#include <functional>
#include <string>
#include <vector>

#include "apps/gpudiag/cli/invocation.hpp"
#include "checks/core/descriptor.hpp"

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

    std::function<Invocation(const Arguments&, const CommonOptions&)> invoke;
};

/// In the order of the help.
std::vector<Command> all_commands();

/// The name that a word may be a slip for.
std::optional<std::string> meant_by(std::string_view word, const std::vector<std::string>& names);

/// What to say of a word that is no command: the one that was meant, if that can be told.
std::string suggestion_for(std::string_view word);

}  // namespace gpudiag
