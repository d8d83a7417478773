#include "apps/gpudiag/commands/merge/cards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "lib/base/text.hpp"
#include "lib/record/serialise.hpp"

namespace gpudiag::merge {
namespace {

std::string fact(const Record& record, const char* key) {
    const auto found = record.environment.find(key);
    return found != record.environment.end() ? found->second : "";
}

std::string label_of(const std::string& place, const DeviceId& device) {
    if (device.kind != DeviceKind::cuda) {
        return place + (device.kind == DeviceKind::cpu ? " CPU back end" : " files");
    }
    return fmt::format("{}{}{}", place, device.index ? fmt::format(" GPU {}", *device.index) : "",
                       device.uuid.empty() ? "" : " " + short_id(device));
}

/// Healthy cards of one model differ by a few percent, with their silicon and their cooling.
constexpr double most_shortfall = 0.1;

/// A rate from less time than this is mostly start-up and chance.
constexpr double steady_seconds = 0.1;

/// Work that all cards of a model should do equally fast.
struct Workload {
    std::string model;
    std::string work;
    std::string metric;
    Values params;

    bool operator<(const Workload& other) const {
        return std::tie(model, work, metric, params) <
               std::tie(other.model, other.work, other.metric, other.params);
    }
};

struct Rates {
    std::map<std::size_t, double> best;  ///< Of each card, which one busy moment cannot spoil.
    bool steady = false;
};

std::map<Workload, Rates> workloads_of(const std::vector<Card>& cards) {
    std::map<Workload, Rates> workloads;
    for (std::size_t i = 0; i < cards.size(); ++i) {
        for (const Result* result :
             cards[i].is_real() ? cards[i].results : std::vector<const Result*>()) {
            for (const auto& [name, value] : result->metrics) {
                if (result->is_right() && value > 0 &&
                    (name.starts_with("tflops") || name == "gbytes_per_second")) {
                    Workload workload{result->device.name, case_label(*result), name,
                                      result->params};
                    std::erase_if(workload.params,
                                  [](const auto& param) { return param.first == "seed"; });
                    Rates& measured = workloads[std::move(workload)];
                    measured.best[i] = std::max(measured.best[i], value);
                    measured.steady |= result->metric("kernel_seconds") >= steady_seconds;
                }
            }
        }
    }
    return workloads;
}

}  // namespace

std::vector<Card> cards_of(const std::vector<Entry>& entries, const Request& request) {
    std::vector<Card> cards;
    std::map<std::tuple<std::string, std::string, DeviceKind, bool>, std::size_t> places;
    for (const auto& [record, file] : entries) {
        const std::string host = request.by_node ? "" : fact(record, "host");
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
            failed_here[place->second] |= result.verdict >= Verdict::fail;
        }
        for (const auto& [place, failed] : failed_here) {
            ++cards[place].runs;
            cards[place].failed_runs += failed ? 1 : 0;
            cards[place].driver = fact(record, "driver");
        }
    }
    return cards;
}

std::map<std::size_t, Finding> find_slow_cards(const std::vector<Card>& cards) {
    const std::map<Workload, Rates> workloads = workloads_of(cards);
    std::set<std::string> steadily_measured;
    for (const auto& [workload, measured] : workloads) {
        if (measured.steady && measured.best.size() > 1) {
            steadily_measured.insert(workload.model);
        }
    }
    std::map<std::size_t, Finding> findings;
    std::map<std::size_t, double> worst;
    for (const auto& [workload, measured] : workloads) {
        if (measured.best.size() < 2 ||
            measured.steady != steadily_measured.contains(workload.model)) {
            continue;
        }
        std::vector<double> rates;
        std::ranges::transform(measured.best, std::back_inserter(rates),
                               [](const auto& entry) { return entry.second; });
        std::ranges::sort(rates);
        // For a card in the slower half, this is the median of the others.
        const double usual = rates[rates.size() / 2];
        for (const auto& [card, rate] : measured.best) {
            if (const double shortfall = 1 - (rate / usual);
                shortfall > std::max(most_shortfall, worst[card])) {
                worst[card] = shortfall;
                findings[card] = {
                    .cause = Cause::slower_than_peers,
                    .evidence = fmt::format(
                        "It is {} slower than the other {} in {}: {:.4g} against {:.4g} {}.",
                        percent(shortfall), workload.model, workload.work, rate, usual,
                        workload.metric)};
            }
        }
    }
    return findings;
}

}  // namespace gpudiag::merge
