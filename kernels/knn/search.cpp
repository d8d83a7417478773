#include "kernels/knn/search.hpp"

#include <numeric>

#include "kernels/knn/insertion.hpp"
#include "kernels/knn/kernels.hpp"
#include "lib/platform/vectorised.hpp"

namespace gpudiag::knn {
namespace {

double real(std::size_t count) { return static_cast<double>(count); }

/// Near the golden section of n, and sharing no factor with it: its multiples visit every point.
std::size_t scrambling_stride(std::size_t points) {
    auto stride = static_cast<std::size_t>(0.618 * real(points));
    while (std::gcd(stride, points) != 1) {
        ++stride;
    }
    return stride;
}

/// The CPU back end for the tuned kernel: all distances of a row, and then the smallest of them.
void select_on_cpu(const Chunk& chunk, std::size_t row) {
    const std::size_t own = chunk.first + row;
    std::vector<std::pair<float, std::int32_t>> all(chunk.points);
    for (std::size_t point = 0; point < chunk.points; ++point) {
        all[point] = {squared_distance(chunk, point, own), static_cast<std::int32_t>(point)};
    }
    all[own].first = std::numeric_limits<float>::infinity();
    std::ranges::partial_sort(all, all.begin() + static_cast<std::ptrdiff_t>(chunk.k));
    for (std::size_t i = 0; i < chunk.k; ++i) {
        std::tie(chunk.distances[(row * chunk.k) + i], chunk.indexes[(row * chunk.k) + i]) = all[i];
    }
}

}  // namespace

Search::Search(Device& device, const Points& points, std::size_t k, Impl impl)
    : device_(&device),
      impl_(impl),
      layout_{.pitch = round_up(points.count, points_per_step),
              .points = points.count,
              .dim = points.dim,
              .k = k} {
    const std::size_t rows = chunk_rows(points.count, k);
    coordinates_ = device.allocate<float>("the points", layout_.pitch * points.dim);
    distances_ = device.allocate<float>("the distances", rows * k);
    indexes_ = device.allocate<std::int32_t>("the indexes", rows * k);
    sms_ = device.allocate<SmId>("the map of SMs", ceil_div(rows, rows_per_block(k)));
    layout_.coordinates = coordinates_.data();
    layout_.distances = distances_.data();
    layout_.indexes = indexes_.data();
    layout_.sms = sms_.data();

    HostArray<float> by_axis(coordinates_.size());
    device.pool().for_ranges(
        layout_.pitch, ceil_div(light_work_step, points.dim), [&](Range range) {
            for (std::size_t axis = 0; axis < points.dim; ++axis) {
                for (std::size_t point = range.begin; point < range.end; ++point) {
                    by_axis[(axis * layout_.pitch) + point] =
                        point < points.count ? static_cast<float>(points[point][axis])
                                             : std::numeric_limits<float>::infinity();
                }
            }
        });
    device.upload(coordinates_, by_axis.view());
}

Seconds Search::nominal_time(double operations, std::size_t threads) const {
    // A multiprocessor needs about this many threads to hide the time that memory takes.
    constexpr double threads_to_fill_an_sm = 512;
    const DeviceFacts& facts = device_->facts();
    const double busy_sms = std::min(real(facts.sms), real(threads) / threads_to_fill_an_sm);
    return Seconds(operations / (facts.nominal_rate_per_sm() * busy_sms));
}

Seconds Search::run_tuned(const Chunk& chunk) {
    const std::size_t grain = rows_per_block(chunk.k);
    const double per_row =
        (real(chunk.points) * real((4 * chunk.dim) + 8)) + (2000 * real(chunk.k));
    LaunchPlan plan;
    return device_->run(
        {.name = "the tuned search",
         .units = chunk.rows,
         .grain = grain,
         .nominal_time = nominal_time(per_row * real(chunk.rows), 32 * chunk.rows)},
        plan, [&](Range rows, auto stream) { launch_tuned(stream, chunk, rows); },
        [&](Range rows) {
            device_->pool().for_each(rows.size(), [&](std::size_t i) {
                vectorised<select_on_cpu>(chunk, rows.begin + i);
            });
            for (std::size_t block = rows.begin / grain; block < ceil_div(rows.end, grain);
                 ++block) {
                chunk.sms[block] = cpu_backend_sm_of(block);
            }
        });
}

Seconds Search::run_insertion(const Chunk& chunk) {
    // No two threads' rows share a cache line, so an access costs as much as this many operations.
    constexpr double access = 500;
    const Seconds one_pass =
        nominal_time(2 * access * real(chunk.k) * real(chunk.rows), chunk.rows);
    LaunchPlan clearing;
    const Seconds cleared = device_->run(
        {.name = "the clearing of the rows",
         .units = chunk.rows,
         .grain = 128,
         .nominal_time = one_pass},
        clearing, [&](Range rows, auto stream) { launch_clearing(stream, chunk, rows); },
        [&](Range rows) {
            for (std::size_t row = rows.begin; row < rows.end; ++row) {
                clear_row(chunk, row);
            }
        });

    // The first turns are the slowest, so a launch that is sized by the one before it is safe.
    const std::size_t stride = scrambling_stride(chunk.points);
    const Seconds one_turn =
        one_pass + nominal_time(16 * real(chunk.dim) * real(chunk.rows), chunk.rows);
    LaunchPlan plan;
    return cleared +
           device_->run(
               {.name = "the insertion sort",
                .units = chunk.points,
                .nominal_time = one_turn * real(chunk.points),
                .sequential = true},
               plan,
               [&](Range turns, auto stream) { launch_insertion(stream, chunk, turns, stride); },
               [&](Range turns) {
                   device_->pool().for_each(chunk.rows, [&](std::size_t row) {
                       vectorised<offer_points>(chunk, row, turns, stride);
                   });
               });
}

void Search::run(Range rows, Neighbours& into) {
    Chunk chunk = layout_;
    chunk.first = rows.begin;
    chunk.rows = rows.size();
    device_->poison(distances_);
    device_->poison(indexes_);
    device_->poison(sms_);
    into.kernel_time = impl_ == Impl::tuned ? run_tuned(chunk) : run_insertion(chunk);

    // The insertion sort builds a row over many launches, on whichever SMs.
    const Tiling tiling{.rows = chunk.rows,
                        .cols = chunk.k,
                        .tile_rows = rows_per_block(chunk.k),
                        .tile_cols = chunk.k};
    into.sms = impl_ == Impl::tuned ? device_->collect_sms(sms_, tiling) : SmMap{};
    into.values.resize_for_overwrite(chunk.rows * chunk.k);
    into.indexes.resize_for_overwrite(chunk.rows * chunk.k);
    device_->collect(into.values.span(), distances_,
                     {.sms = &into.sms, .part = {chunk.first * chunk.k, chunk.points * chunk.k}});
    device_->download(into.indexes.span(), indexes_);
    into.violations = device_->inspect_guards();
}

}  // namespace gpudiag::knn
