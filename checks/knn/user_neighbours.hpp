#pragma once

#include <memory>
#include <optional>

#include "lib/arrays/array.hpp"
#include "lib/harness/context.hpp"

namespace gpudiag::knn {

/// One of the usual ways to save neighbours, applied to a user's file.
struct Layout {
    std::shared_ptr<const Array> file;
    std::size_t k = 0;                            ///< With the point itself, if the rows have it.
    std::optional<std::size_t> distance_in_pair;  ///< 0 or 1, if indexes come with distances.
    std::int32_t first_index = 0;
    bool includes_self = false;

    [[nodiscard]] bool has_distances() const { return distance_in_pair.has_value(); }
    [[nodiscard]] std::size_t rows() const { return file->size() / k / (has_distances() ? 2 : 1); }
    [[nodiscard]] std::size_t distance_index(std::size_t place) const {
        return (2 * place) + distance_in_pair.value();
    }
    [[nodiscard]] double distance_at(std::size_t place) const {
        return file->at(distance_index(place));
    }

    /// What was assumed in reading the file this way.
    [[nodiscard]] std::vector<std::string> notes() const;
};

struct UserNeighbours {
    explicit UserNeighbours(const Layout& how);

    Layout layout;
    HostArray<std::int32_t> indexes;  ///< From 0. What is no index at all becomes -1.
};

/// Reads --result, for so many points, and gives the layouts that it may have, likeliest first.
/// Only the true neighbours can tell them apart. Throws an `Error` with `bad-input` if none fits.
std::vector<Layout> read_layouts(Context& context, std::size_t points);

}  // namespace gpudiag::knn
