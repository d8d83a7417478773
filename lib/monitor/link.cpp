#include "lib/monitor/link.hpp"

#include <fmt/format.h>

#include <fstream>

namespace gpudiag {
namespace {

/// Of the bridge that the card hangs on; 0 if the system does not tell.
unsigned lanes_of_slot(const std::filesystem::path& root, const std::string& pci) {
    unsigned lanes = 0;
    std::ifstream(root / "sys/bus/pci/devices" / pci / "../max_link_width") >> lanes;
    return lanes;
}

}  // namespace

void warn_of_narrow_link(Result& result, PcieLink link, const CardFacts& card, bool is_laptop,
                         const std::filesystem::path& root) {
    // Most laptops are wired with half of the lanes that their GPU has.
    if (!card.best_link || is_laptop) {
        return;
    }
    const unsigned slot = lanes_of_slot(root, card.id.pci);
    const unsigned allowed =
        slot != 0 ? std::min(slot, card.best_link->lanes) : card.best_link->lanes;
    if (link.lanes < allowed) {
        result.verdict = std::max(result.verdict, Verdict::warn);
        result.findings.push_back(
            {.cause = Cause::narrow_link,
             .evidence = fmt::format(
                 "Under load the PCIe link is ×{}, where the card and its slot allow ×{}. That "
                 "slows copies to and from the host, and makes no result wrong.",
                 link.lanes, allowed)});
    }
}

}  // namespace gpudiag
