#include "apps/gpudiag/cli/manual.hpp"

#include <fmt/format.h>

#include "apps/gpudiag/build_facts.hpp"

namespace gpudiag {
namespace {

std::string roff(std::string_view text) {
    std::string safe = "\\&";
    for (const char c : text) {
        safe.append(c == '-' || c == '\\' ? "\\" : "").push_back(c);
    }
    return safe;
}

std::string option_list(const std::vector<OptionHelp>& options) {
    std::string text;
    for (const auto& [name, help] : options) {
        text += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(name), roff(help));
    }
    return text;
}

}  // namespace

std::string manual_page(const std::vector<CommandHelp>& commands,
                        const std::vector<OptionHelp>& shared) {
    std::string page = fmt::format(R"(.TH GPUDIAG 1 "" "gpudiag {}"
.nh
.ad l
.SH NAME
gpudiag \- find out whether a GPU computes rightly, and if not, why
.SH SYNOPSIS
.B gpudiag
.I COMMAND
.RI [ OPTION ]...
.SH DESCRIPTION
Each check runs real CUDA work, verifies every value of it, and gives a verdict with its reason.
Most compare with the CPU; burn and memory compare on the GPU, with values known beforehand.
A pass says that this workload was right, not that the GPU is healthy.
gpudiag needs no root, changes no setting of the GPU, and opens no network connection.
.SH COMMANDS
)",
                                   program_version());
    for (const CommandHelp& command : commands) {
        page += fmt::format(".SS {}\n{}\n{}.PP\n.EX\n", roff(command.name), roff(command.question),
                            option_list(command.options));
        for (const std::string& example : command.examples) {
            page += roff(example) + "\n";
        }
        page += ".EE\n";
    }
    return page + ".SH SHARED OPTIONS\nA command has those that make sense for it.\n" +
           option_list(shared) + ".SH EXIT STATUS\n" +
           option_list({{"0", "Right (pass or warn)."},
                        {"1", "Wrong or hung (fail or hang)."},
                        {"2", "Could not judge (error or skip)."}}) +
           ".SH SEE ALSO\n.BR nvidia\\-smi (1),\nand the pages in share/doc/gpudiag.\n";
}

}  // namespace gpudiag
