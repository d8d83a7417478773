#include "kernels/sqrt_chain/chain.hpp"

#include <cmath>

#include "kernels/sqrt_chain/kernels.hpp"
#include "lib/base/dtype.hpp"

namespace gpudiag::sqrt_chain {
namespace {

/// Like the GPU's, the CPU back end's approximate root flushes subnormals and may be one place off.
template <class T>
T root_on_cpu(T x, Root root) {
    if (root == Root::ieee) {
        return std::sqrt(x);
    }
    const double flushed = std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0, x) : x;
    return static_cast<T>(truncate_to(Dtype::fp32, std::sqrt(flushed)));
}

template <class T>
void run_on_cpu(ThreadPool& pool, const Chunk<T>& chunk, Range values, std::size_t block_size) {
    pool.for_ranges(values.size(), ceil_div(light_work_step, chunk.depth), [&](Range range) {
        for (std::size_t i = values.begin + range.begin; i < values.begin + range.end; ++i) {
            T x = chunk.inputs != nullptr
                      ? chunk.inputs[i]
                      : std::bit_cast<float>(static_cast<std::uint32_t>(chunk.first + i));
            for (std::size_t step = 0; step < chunk.depth; ++step) {
                // A CPU hands a NaN's payload on, which could be the poison's; a GPU makes its own.
                x = std::isnan(x) ? std::numeric_limits<T>::quiet_NaN()
                                  : root_on_cpu(x, chunk.root);
                (step + 1 < chunk.depth ? chunk.earlier[(step * chunk.count) + i] : chunk.last[i]) =
                    x;
            }
        }
    });
    for (std::size_t block = values.begin / block_size; block < ceil_div(values.end, block_size);
         ++block) {
        chunk.sms[block] = cpu_backend_sm_of(block);
    }
}

/// A root costs about 16 multiply-adds, and writing it out as much again.
template <class T>
Seconds nominal_time(const DeviceFacts& facts, std::size_t roots) {
    const double cost = 32.0 * (sizeof(T) == 8 ? facts.fp64_slowdown : 1);
    return Seconds(static_cast<double>(roots) * cost /
                   (facts.nominal_rate_per_sm() * static_cast<double>(facts.sms)));
}

}  // namespace

template <class T>
Chain<T>::Chain(Device& device, const Setup& setup)
    : device_(&device),
      setup_(setup),
      inputs_(setup.all_floats ? Buffer<T>() : device.allocate<T>("the input", setup.chunk_size)),
      earlier_(setup.depth == 1
                   ? Buffer<T>()
                   : device.allocate<T>("the earlier steps", setup.chunk_size * (setup.depth - 1))),
      last_(device.allocate<T>("the output", setup.chunk_size)),
      sms_(device.allocate<SmId>("the map of SMs",
                                 ceil_div(setup.chunk_size, setup.geometry.block_size))) {}

template <class T>
void Chain<T>::run(Range values, std::span<const T> inputs, Steps<T>& into,
                   std::optional<std::uint64_t> right_sum) {
    const Chunk<T> chunk{.inputs = inputs_ ? inputs_.data() : nullptr,
                         .first = values.begin,
                         .count = values.size(),
                         .depth = setup_.depth,
                         .root = setup_.root,
                         .earlier = earlier_ ? earlier_.data() : nullptr,
                         .last = last_.data(),
                         .sms = sms_.data()};
    Geometry geometry = setup_.geometry;
    geometry.spare_blocks = values.end == setup_.total ? geometry.spare_blocks : 0;
    if (earlier_) {
        device_->poison(earlier_);
    }
    device_->poison(last_);
    device_->poison(sms_);

    const Seconds copies_before = device_->copy_time();
    if (inputs_) {
        device_->upload(inputs_, inputs);
    }
    const Work work{.name = "the chain of roots",
                    .units = chunk.count,
                    .grain = geometry.block_size,
                    .nominal_time = nominal_time<T>(device_->facts(), chunk.count * chunk.depth)};
    LaunchPlan plan;
    into.kernel_time = device_->run(
        work, plan, [&](Range units, auto stream) { launch_chain(stream, chunk, units, geometry); },
        [&](Range units) { run_on_cpu(device_->pool(), chunk, units, geometry.block_size); });
    into.sms = device_->collect_sms(sms_, {.cols = chunk.count, .tile_cols = geometry.block_size});
    if (right_sum && !keyed_sum_) {
        keyed_sum_.emplace(*device_);
    }
    device_->collect_if(
        last_, chunk.count, {.sms = &into.sms, .part = {values.begin, setup_.total}}, [&] {
            into.violations = device_->inspect_guards();
            const bool stays = right_sum && into.violations.empty() &&
                               keyed_sum_->of(last_, chunk.count, values.begin) == right_sum;
            into.values.resize_for_overwrite(stays ? 0 : chunk.count);
            return into.values.span();
        });
    into.copy_time = device_->copy_time() - copies_before;

    into.earlier.resize_for_overwrite(chunk.count * (chunk.depth - 1));
    if (earlier_) {
        device_->download(into.earlier.span(), earlier_);
    }
}

template class Chain<float>;
template class Chain<double>;

}  // namespace gpudiag::sqrt_chain
