#pragma once

#include "kernels/knn/search.hpp"
#include "lib/base/random.hpp"

namespace gpudiag::knn {

enum class Data : std::uint8_t { uniform, clustered, grid, duplicates, offset };
inline constexpr auto data_names =
    name_list("uniform", "clustered", "grid", "duplicates", "offset");
constexpr Names names_of(Data /*tag*/) { return data_names; }

/// Points in or near the unit cube, or 3000 from it for `offset`. Each coordinate is a float.
Points make_points(ThreadPool& pool, Data data, std::size_t count, std::size_t dim, Random random);

}  // namespace gpudiag::knn
