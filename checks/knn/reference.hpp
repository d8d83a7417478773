#pragma once

#include <functional>
#include <memory>

#include "kernels/knn/search.hpp"

namespace gpudiag::knn {

struct Candidate {
    double distance = 0;  ///< Squared.
    std::uint32_t point = 0;

    auto operator<=>(const Candidate&) const = default;
};

/// In fp64.
double squared_distance(const Points& points, std::size_t p, std::size_t q);

/// The true neighbours, in fp64: from nanoflann's k-d tree or, in many dimensions, by brute force.
class Reference {
public:
    /// From here on, a tree would visit most of its leaves.
    static constexpr std::size_t least_dim_for_brute_force = 9;

    /// `points` must outlive it.
    Reference(const Points& points, std::size_t k, bool includes_self);
    Reference(const Reference&) = delete;
    Reference& operator=(const Reference&) = delete;
    ~Reference();

    [[nodiscard]] const Points& points() const { return *points_; }
    [[nodiscard]] std::size_t k() const { return k_; }
    [[nodiscard]] bool includes_self() const { return includes_self_; }

    /// Calls `visit(point, nearest)` for each of the points in order, on the calling thread.
    using Visit = std::function<void(std::size_t, std::span<const Candidate>)>;
    void for_each(Range queries, const Visit& visit) const;

private:
    class Tree;

    const Points* points_;
    std::size_t k_;
    bool includes_self_;
    std::unique_ptr<Tree> tree_;
    HostArray<double> tiles_;
};

}  // namespace gpudiag::knn
