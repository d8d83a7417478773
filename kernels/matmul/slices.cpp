#include "kernels/matmul/slices.hpp"

#include <algorithm>

namespace gpudiag::matmul {

std::vector<Slice> slice_product(const Shape& shape, Dtype type, const DeviceFacts& device,
                                 const std::string& name) {
    const double rate =
        device.nominal_rate_per_sm() / (type == Dtype::fp64 ? device.fp64_slowdown : 1);
    const Seconds time_per_grain(tile_side * tile_side * depth_grain / rate);
    const auto grains_per_launch =
        std::max<std::size_t>(1, static_cast<std::size_t>(first_launch_time / time_per_grain));
    const std::size_t grains = std::min(grains_per_launch, ceil_div(shape.k, depth_grain));
    const std::size_t depth_step = grains * depth_grain;
    const std::size_t col_step = grains_per_launch / grains * device.sms * tile_side;
    const std::size_t units = ((shape.batch - 1) * round_up(shape.m, tile_side)) + shape.m;

    std::vector<Slice> slices;
    for (std::size_t j = 0; j < ceil_div(shape.n, col_step); ++j) {
        const Range cols = piece_of(shape.n, col_step, j);
        const std::size_t tiles = ceil_div(units, tile_side) * ceil_div(cols.size(), tile_side);
        const auto waves = static_cast<double>(ceil_div(tiles, device.sms));
        for (std::size_t k = 0; k < ceil_div(shape.k, depth_step); ++k) {
            const Range depth = piece_of(shape.k, depth_step, k);
            const auto depth_grains = static_cast<double>(ceil_div(depth.size(), depth_grain));
            slices.push_back({.cols = cols,
                              .depth = depth,
                              .work = {.name = name,
                                       .units = units,
                                       .grain = tile_side,
                                       .nominal_time = waves * depth_grains * time_per_grain}});
        }
    }
    return slices;
}

std::vector<Band> bands_of(const Shape& shape, Range units) {
    const std::size_t padded = round_up(shape.m, tile_side);
    std::vector<Band> bands;
    while (units.begin < units.end) {
        const std::size_t batch = units.begin / padded;
        const std::size_t top = units.begin % padded;
        const std::size_t whole = top == 0 ? (units.size() + padded - shape.m) / padded : 0;
        const std::size_t batches = std::max<std::size_t>(whole, 1);
        bands.push_back({.batches = {.begin = batch, .end = batch + batches},
                         .rows = {.begin = top, .end = std::min(shape.m, top + units.size())}});
        units.begin = (batch + batches) * padded;
    }
    return bands;
}

}  // namespace gpudiag::matmul
