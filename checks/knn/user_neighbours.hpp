#pragma once

#include <optional>

#include "lib/arrays/array.hpp"
#include "lib/harness/context.hpp"

namespace gpudiag::knn {

/// A user's neighbours, whichever of the usual ways they were saved in.
struct UserNeighbours {
    Array file;
    std::size_t k = 0;  ///< With the point itself, if the rows have it.
    bool includes_self = false;
    HostArray<std::int32_t> indexes;              ///< From 0. What is no index at all becomes -1.
    std::optional<std::size_t> distance_in_pair;  ///< 0 or 1, if indexes come with distances.

    [[nodiscard]] bool has_distances() const { return distance_in_pair.has_value(); }
    [[nodiscard]] std::size_t distance_index(std::size_t place) const {
        return (2 * place) + distance_in_pair.value();
    }
    [[nodiscard]] double distance_at(std::size_t place) const {
        return file.at(distance_index(place));
    }
};

/// Reads --result, for so many points. Throws an `Error` with `bad-input`.
UserNeighbours read_rows(Context& context, std::size_t points);

}  // namespace gpudiag::knn
