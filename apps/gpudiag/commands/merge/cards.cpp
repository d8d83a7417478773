#include "apps/gpudiag/commands/merge/cards.hpp"

#include <fmt/format.h>

#include <map>
#include <tuple>

#include "lib/record/serialise.hpp"

namespace gpudiag::merge {
namespace {

std::string label_of(const std::string& place, const DeviceId& device) {
    if (device.kind != DeviceKind::cuda) {
        return place + (device.kind == DeviceKind::cpu ? " CPU back end" : " files");
    }
    return fmt::format("{}{}{}", place, device.index ? fmt::format(" GPU {}", *device.index) : "",
                       device.uuid.empty() ? "" : " " + short_id(device));
}

}  // namespace

std::vector<Card> cards_of(const std::vector<Entry>& entries, const Request& request) {
    std::vector<Card> cards;
    std::map<std::tuple<std::string, std::string, DeviceKind, bool>, std::size_t> places;
    for (const auto& [record, file] : entries) {
        const std::string host = request.by_node ? "" : record_files::fact_of(record, "host");
        const std::string source = source_name(request, file);
        std::map<std::size_t, bool> failed_here;
        for (const Result& result : record.results) {
            // A card is known by its UUID; one that never opened, by where it should have been.
            const DeviceId& device = result.device;
            const std::string& machine = host.empty() ? source : host;
            const auto [place, is_new] = places.try_emplace(
                {device.uuid.empty() ? machine : short_id(device),
                 device.uuid.empty() ? std::to_string(device.index.value_or(-1)) : device.pci,
                 device.kind, result.injected.has_value()},
                cards.size());
            if (is_new) {
                cards.push_back({.label = label_of(request.identify ? machine : source, device)});
            }
            cards[place->second].results.push_back(&result);
            cards[place->second].records.push_back(&record);
            failed_here[place->second] |= result.verdict >= Verdict::fail;
        }
        for (const auto& [place, failed] : failed_here) {
            ++cards[place].runs;
            cards[place].failed_runs += failed ? 1 : 0;
            cards[place].driver = record_files::fact_of(record, "driver");
        }
    }
    return cards;
}

}  // namespace gpudiag::merge
