#pragma once

#include "checks/knn/user_neighbours.hpp"
#include "kernels/knn/search.hpp"

namespace gpudiag::knn {

struct UserPoints {
    Points points;
    Dtype type = Dtype::fp32;  ///< That the search computed in.
    /// How far each point may lie from the one that the user's program had. It is a point's own, so
    /// that the rounding of a far point widens nobody else's tolerance.
    std::vector<double> uncertainty;
};

UserPoints with_uncertainty(Points points, const Array& file, Dtype type);

/// A `pass`, a `fail`, or an `error` if these neighbours would show nothing by being right.
Result judge_search(ThreadPool& pool, const UserPoints& user_points, const UserNeighbours& user);

}  // namespace gpudiag::knn
