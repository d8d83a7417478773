#pragma once

#include <cmath>
#include <optional>

#include "checks/knn/reference.hpp"
#include "lib/verify/evidence.hpp"

namespace gpudiag::knn {

/// How far the true squared distance of a row's j-th point may lie from the j-th smallest.
///
/// A squared distance is computed within (dim + 2)·u, so points can change places only if they lie
/// within twice that; sorting by roots adds 4u. Underflow costs each axis one smallest normal.
struct TieBound {
    TieBound(Dtype type, std::size_t dim)
        : relative_(2 * static_cast<double>(dim + 5) * (format_of(type).unit_roundoff() + 0x1p-53)),
          underflow_(2 * static_cast<double>(dim) * format_of(type).smallest_normal()) {}

    /// `uncertainty` is how far any of the points concerned may lie from where its file says.
    [[nodiscard]] double at(double distance, double uncertainty) const {
        const double slack = 4 * uncertainty;
        return (relative_ * distance) + underflow_ +
               (slack > 0 ? slack * ((2 * std::sqrt(distance)) + slack) : 0);
    }

private:
    double relative_;
    double underflow_;
};

/// The outputs that evidence can be about.
enum Output : std::uint8_t { of_indexes, of_distances };

/// A place in a row whose point is not at just the true distance, or is wrong in another way.
struct Deviation {
    std::size_t place = 0;
    std::size_t own = 0;
    std::optional<std::size_t> named;  ///< Nothing if it is no point, or none that may be there.
    Candidate expected;
    double farthest = 0;  ///< The squared distance of the row's last true neighbour.
    bool accepted = false;
};

/// Rows of neighbours to judge, which belong to the points from `first` on.
struct Rows {
    std::size_t first = 0;
    std::span<const std::int32_t> indexes;
    const SmMap* sms = nullptr;

    /// Optional. Holds the distance at a place to that of its pair of points, adds it to the
    /// evidence if it is wrong, and says whether it keeps the row in order.
    std::function<bool(std::size_t place, std::size_t own, std::size_t other, Evidence&)>
        verify_distance;
    Dtype distance_type = Dtype::fp32;

    /// Optional: for each point, how far it may lie from where its file says.
    std::span<const double> uncertainty;
    /// Optional, and called from many threads.
    std::function<void(const Deviation&)> on_deviation;
};

/// A row is right if its indexes are valid and distinct, and their true distances are the k
/// smallest, in order, within the bound. The evidence is of the indexes, unless more of the
/// distances are wrong.
Evidence verify(ThreadPool& pool, const Reference& reference, const Rows& rows,
                const TieBound& bound);

/// For a device's run, whose distances are also replayed to the bit.
Evidence verify(ThreadPool& pool, const Reference& reference, std::size_t first,
                const Neighbours& found);

/// The squared distance as the kernels define it.
float replayed_distance(const Points& points, std::size_t p, std::size_t q);

Evidence difference(ThreadPool& pool, const Neighbours& later, const Neighbours& first);

}  // namespace gpudiag::knn
