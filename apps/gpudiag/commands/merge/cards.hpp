#pragma once

#include <map>
#include <string>
#include <vector>

#include "apps/gpudiag/commands/merge/reading.hpp"

namespace gpudiag::merge {

/// All results from one device, with those of planted faults as a card apart.
struct Card {
    std::string label;
    std::string driver;  ///< In its latest record; empty if unknown.
    std::size_t runs = 0;
    std::size_t failed_runs = 0;
    std::vector<const Result*> results;

    [[nodiscard]] const DeviceId& device() const { return results.front()->device; }

    /// Whether it speaks of a real GPU's real work.
    [[nodiscard]] bool is_real() const {
        return device().kind == DeviceKind::cuda && !results.front()->injected;
    }
};

/// In the order in which they first appear. They refer to the entries.
std::vector<Card> cards_of(const std::vector<Entry>& entries, const Request& request);

/// For each card that is over 10% slower than the others of its model, by its place: the finding.
std::map<std::size_t, Finding> find_slow_cards(const std::vector<Card>& cards);

}  // namespace gpudiag::merge
