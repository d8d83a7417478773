#include "checks/knn/reference.hpp"

#include <nanoflann.hpp>

#include <algorithm>
#include <limits>

#include "lib/platform/vectorised.hpp"

namespace gpudiag::knn {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The k nearest of all that it is offered, in the form that nanoflann fills. It prunes a list of
/// up to 2k, where nanoflann's own would move half of k for every point that it takes.
class Nearest {
public:
    using DistanceType = double;

    explicit Nearest(std::size_t k) : k_(k) {}

    void restart(std::size_t excluded) {
        list_.clear();
        limit_ = infinity;
        excluded_ = excluded;
    }

    // NOLINTBEGIN(readability-identifier-naming)
    bool addPoint(double distance, std::uint32_t point) {
        if (distance < limit_ && point != excluded_) {
            list_.push_back({distance, point});
            if (list_.size() == (limit_ == infinity ? k_ : 2 * k_)) {
                prune();
            }
        }
        return true;
    }
    [[nodiscard]] double worstDist() const { return limit_; }
    // NOLINTEND(readability-identifier-naming)

    [[nodiscard]] bool full() const { return list_.size() >= k_; }
    [[nodiscard]] std::size_t size() const { return list_.size(); }
    void sort() const {}

    std::span<const Candidate> sorted() {
        prune();
        std::ranges::sort(list_, {}, &Candidate::distance);
        return list_;
    }

private:
    void prune() {
        std::ranges::nth_element(list_, list_.begin() + static_cast<std::ptrdiff_t>(k_ - 1), {},
                                 &Candidate::distance);
        list_.resize(k_);
        limit_ = list_.back().distance;
    }

    std::size_t k_;
    std::size_t excluded_ = SIZE_MAX;
    double limit_ = infinity;
    std::vector<Candidate> list_;
};

/// Brute force takes points in tiles of this many, stored axis after axis, and reuses each tile
/// for a group of queries.
constexpr std::size_t tile = 32;
constexpr std::size_t group = 32;

void offer_tile(const double* coordinates, std::size_t first, const double* query, std::size_t dim,
                Nearest& nearest) {
    alignas(64) std::array<double, tile> sums{};
    for (std::size_t axis = 0; axis < dim; ++axis) {
#pragma omp simd
        for (std::size_t i = 0; i < tile; ++i) {
            const double along = coordinates[(axis * tile) + i] - query[axis];
            sums[i] += along * along;
        }
    }
    for (std::size_t i = 0; i < tile; ++i) {
        if (sums[i] < nearest.worstDist()) {
            nearest.addPoint(sums[i], static_cast<std::uint32_t>(first + i));
        }
    }
}

HostArray<double> in_tiles(const Points& points) {
    HostArray<double> tiles(round_up(points.count, tile) * points.dim);
    for (std::size_t point = 0; point < round_up(points.count, tile); ++point) {
        for (std::size_t axis = 0; axis < points.dim; ++axis) {
            tiles[(((point / tile * points.dim) + axis) * tile) + (point % tile)] =
                point < points.count ? points[point][axis] : infinity;
        }
    }
    return tiles;
}

}  // namespace

class Reference::Tree {
public:
    explicit Tree(const Points& points)
        : cloud_{&points}, index_(static_cast<int>(points.dim), cloud_, {leaf_size}) {}

    void search(const double* query, Nearest& nearest) const {
        index_.findNeighbors(nearest, query, {});
    }

private:
    static constexpr std::size_t leaf_size = 16;

    struct Cloud {
        const Points* points;

        [[nodiscard]] std::size_t kdtree_get_point_count() const { return points->count; }
        [[nodiscard]] double kdtree_get_pt(std::size_t point, std::size_t axis) const {
            return (*points)[point][axis];
        }
        template <class Box>
        bool kdtree_get_bbox(Box& /*box*/) const {
            return false;
        }
    };

    Cloud cloud_;
    nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, Cloud>, Cloud> index_;
};

double squared_distance(const Points& points, std::size_t p, std::size_t q) {
    double sum = 0;
    for (std::size_t axis = 0; axis < points.dim; ++axis) {
        const double along = points[p][axis] - points[q][axis];
        sum += along * along;
    }
    return sum;
}

Reference::Reference(const Points& points, std::size_t k, bool includes_self)
    : points_(&points), k_(k), includes_self_(includes_self) {
    if (points.dim < least_dim_for_brute_force) {
        tree_ = std::make_unique<Tree>(points);
    } else {
        tiles_ = in_tiles(points);
    }
}

Reference::~Reference() = default;

void Reference::for_each(Range queries, const Visit& visit) const {
    const Points& points = *points_;
    std::vector<Nearest> found(tree_ ? 1 : group, Nearest(k_));
    for (std::size_t first = queries.begin; first < queries.end; first += found.size()) {
        const std::size_t count = std::min(found.size(), queries.end - first);
        for (std::size_t i = 0; i < count; ++i) {
            found[i].restart(includes_self_ ? SIZE_MAX : first + i);
        }
        if (tree_) {
            tree_->search(points[first], found.front());
        }
        for (std::size_t start = 0; !tree_ && start < points.count; start += tile) {
            for (std::size_t i = 0; i < count; ++i) {
                vectorised<offer_tile>(&tiles_[start * points.dim], start, points[first + i],
                                       points.dim, found[i]);
            }
        }
        for (std::size_t i = 0; i < count; ++i) {
            visit(first + i, found[i].sorted());
        }
    }
}

}  // namespace gpudiag::knn
