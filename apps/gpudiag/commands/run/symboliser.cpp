#include "apps/gpudiag/commands/run/symboliser.hpp"

#include <fmt/format.h>

#include "lib/base/text.hpp"
#include "lib/platform/program.hpp"

namespace gpudiag::run_command {

std::vector<watch::SourceLine> source_lines(const std::string& file,
                                            const std::vector<std::uint64_t>& offsets) {
    std::vector<std::string> command{"addr2line",  "--functions", "--inlines",
                                     "--demangle", "--exe",       file};
    // A return address may belong to the next line, and the byte before it is the call's.
    std::ranges::transform(offsets, std::back_inserter(command),
                           [](std::uint64_t offset) { return fmt::format("{:#x}", offset - 1); });
    const std::string output = output_of_tool(command);

    // Two lines for each: the function, and "file:line (discriminator 1)". What is unknown is "??".
    const std::vector<std::string_view> lines = split(output, '\n');
    std::vector<watch::SourceLine> found;
    for (std::size_t i = 0; i + 1 < lines.size(); i += 2) {
        const std::string_view place = lines[i + 1].substr(0, lines[i + 1].find(" (discriminator"));
        const std::size_t colon = place.rfind(':');
        found.push_back({.function = std::string(lines[i] == "??" ? "" : lines[i]),
                         .file = std::string(place.substr(0, colon)),
                         .line = to_number<std::size_t>(place.substr(colon + 1)).value_or(0)});
    }
    return found;
}

}  // namespace gpudiag::run_command
