#pragma once

#include <string>
#include <vector>

namespace gpudiag {

struct OptionHelp {
    std::string name;  ///< With its placeholder.
    std::string help;
};

struct CommandHelp {
    std::string name;
    std::string question;
    std::vector<OptionHelp> options;
    std::vector<std::string> examples;
};

/// gpudiag(1), in roff.
std::string manual_page(const std::vector<CommandHelp>& commands,
                        const std::vector<OptionHelp>& shared);

}  // namespace gpudiag
