#include "checks/knn/inputs.hpp"

namespace gpudiag::knn {
namespace {

constexpr std::size_t clusters = 16;
constexpr std::size_t copies = 8;

/// The side of the smallest grid that holds so many points.
std::size_t grid_side(std::size_t count, std::size_t dim) {
    for (std::size_t side = 2;; ++side) {
        std::size_t holds = 1;
        for (std::size_t axis = 0; axis < dim && holds < count; ++axis) {
            holds *= side;
        }
        if (dim == 1 || holds >= count) {
            return dim == 1 ? count : side;
        }
    }
}

}  // namespace

Points make_points(ThreadPool& pool, Data data, std::size_t count, std::size_t dim, Random random) {
    const Random own = random.stream(0);
    const Random groups = random.stream(1);
    const Random centres = random.stream(2);
    const std::size_t side = grid_side(count, dim);
    const auto coordinate = [&](std::size_t point, std::size_t axis, std::size_t grid_line) {
        const std::size_t index = (point * dim) + axis;
        switch (data) {
            case Data::clustered: {
                const std::size_t cluster = groups.below(point, clusters);
                const double width = 0.05 / static_cast<double>(1U << (cluster % 8));
                return centres.unit((cluster * dim) + axis) + (width * own.normal(index));
            }
            case Data::grid:
                return static_cast<double>(grid_line) / static_cast<double>(std::bit_ceil(side));
            case Data::duplicates:
                return own.unit((groups.below(point, ceil_div(count, copies)) * dim) + axis);
            case Data::offset: return 3000 + own.unit(index);
            default: return own.unit(index);
        }
    };
    Points points{.count = count, .dim = dim, .coordinates = HostArray<double>(count * dim)};
    pool.for_ranges(count, ceil_div(light_work_step, dim), [&](Range range) {
        for (std::size_t point = range.begin; point < range.end; ++point) {
            for (std::size_t axis = 0, rest = point; axis < dim; ++axis, rest /= side) {
                points.coordinates[(point * dim) + axis] =
                    static_cast<float>(coordinate(point, axis, rest % side));
            }
        }
    });
    return points;
}

}  // namespace gpudiag::knn
