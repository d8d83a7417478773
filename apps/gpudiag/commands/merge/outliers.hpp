#pragma once

#include "apps/gpudiag/commands/merge/cards.hpp"

namespace gpudiag::merge {

/// A way in which a card differs from the others of its model, or from its own past.
struct Outlier {
    std::size_t card = 0;
    std::string remark;              ///< A few words for its row.
    std::optional<Finding> finding;  ///< If it is the worse for it.
};

std::vector<Outlier> find_outliers(const std::vector<Card>& cards);

}  // namespace gpudiag::merge
