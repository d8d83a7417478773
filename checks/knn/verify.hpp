#pragma once

#include <cmath>

#include "checks/knn/reference.hpp"
#include "lib/verify/diagnosis_input.hpp"
#include "lib/verify/evidence.hpp"

namespace gpudiag::knn {

/// How far the true squared distance of a row's j-th point may lie from the j-th smallest.
///
/// A squared distance is computed within (dim + 2)·u, so points can change places only if they lie
/// within twice that; sorting by roots adds 4u. Underflow costs each axis one smallest normal.
/// `uncertainty` is how far a point may lie from where its file says.
struct TieBound {
    TieBound(Dtype type, std::size_t dim, double uncertainty = 0)
        : relative_(2 * static_cast<double>(dim + 5) * (format_of(type).unit_roundoff() + 0x1p-53)),
          underflow_(2 * static_cast<double>(dim) * format_of(type).smallest_normal()),
          slack_(4 * uncertainty) {}

    [[nodiscard]] double at(double distance) const {
        return (relative_ * distance) + underflow_ +
               (slack_ > 0 ? slack_ * ((2 * std::sqrt(distance)) + slack_) : 0);
    }

private:
    double relative_;
    double underflow_;
    double slack_;
};

/// The outputs that evidence can be about.
enum Output : std::uint8_t { of_indexes, of_distances };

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

/// Whether all of the first wrong indexes are mistakes that |p|² + |q|² − 2·p·q could make.
Alternative expanded_formula(const Reference& reference, const Rows& rows, const Evidence& evidence,
                             Dtype type);

Evidence difference(ThreadPool& pool, const Neighbours& later, const Neighbours& first);

}  // namespace gpudiag::knn
