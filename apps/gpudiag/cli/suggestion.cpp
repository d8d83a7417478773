#include "apps/gpudiag/cli/suggestion.hpp"

#include <algorithm>

namespace gpudiag {
namespace {

/// How many letters must be added, dropped, changed or swapped with a neighbour (the optimal
/// string alignment distance).
std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::vector<std::size_t>> edits(a.size() + 1,
                                                std::vector<std::size_t>(b.size() + 1));
    for (std::size_t i = 0; i <= a.size(); ++i) {
        for (std::size_t j = 0; j <= b.size(); ++j) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            edits[i][j] = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1,
                                    edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                edits[i][j] = std::min(edits[i][j], edits[i - 2][j - 2] + 1);
            }
        }
    }
    return edits.back().back();
}

}  // namespace

std::optional<std::string> meant_by(std::string_view word, const std::vector<std::string>& names) {
    const auto distance = [&](const std::string& name) -> std::size_t {
        const bool is_part =
            word.size() >= 3 && (name.starts_with(word) || name.ends_with("-" + std::string(word)));
        return is_part ? 1 : edit_distance(word, name);
    };
    // One slip turns a word of one or two letters into any other, and two slips one of up to six.
    const std::size_t most_slips = word.size() < 3 ? 0 : 1 + (word.size() > 6 ? 1 : 0);
    const std::string nearest = std::ranges::min(names, {}, distance);
    return distance(nearest) <= most_slips ? std::optional(nearest) : std::nullopt;
}

}  // namespace gpudiag
