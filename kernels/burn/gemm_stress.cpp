#include "kernels/burn/gemm_stress.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "kernels/burn/kernels.hpp"
#include "kernels/burn/on_cpu.hpp"
#include "kernels/matmul/kernels.hpp"
#include "kernels/matmul/on_cpu.hpp"
#include "kernels/matmul/product.hpp"

namespace gpudiag::burn {

namespace {

constexpr std::size_t least_side = matmul::tile_side;
constexpr std::size_t least_line_bytes = 256;

/// Types narrower than fp32 are taken to be as much faster as they are narrower.
Seconds nominal_time(const ProductSize& size, const DeviceFacts& device) {
    const double slowdown = size.type == Dtype::fp64 ? device.fp64_slowdown / 2.0 : 1;
    const double steps = static_cast<double>(size.outputs() * size.line_bytes) / sizeof(float);
    return Seconds(steps * slowdown /
                   (device.nominal_rate_per_sm() * static_cast<double>(device.sms)));
}

/// Lets a planted fault shorten the values, as any other upload of operands does.
template <class T>
void upload_lines(Device& device, const Buffer<std::byte>& to, std::span<const std::byte> lines) {
    const std::vector<T> spoiled = device.injector().round_operands(
        std::span(reinterpret_cast<const T*>(lines.data()), lines.size() / sizeof(T)));
    device.upload(to, spoiled.empty() ? lines : std::as_bytes(std::span(spoiled)));
}

}  // namespace

ProductSize size_for(Dtype type, const DeviceFacts& device, std::size_t arena_bytes) {
    // Checking costs the same for any k, so k is long.
    ProductSize size =
        device.is_gpu() ? ProductSize{type, 4096, 131'072} : ProductSize{type, 256, 2048};
    while (size.line_bytes > least_line_bytes &&
           (size.operand_bytes() > arena_bytes || nominal_time(size, device) > first_launch_time)) {
        (size.side == least_side || size.line_bytes > 16 * size.side ? size.line_bytes
                                                                     : size.side) /= 2;
    }
    return size;
}

std::size_t stress_bytes(const DeviceFacts& device) {
    const ProductSize size = size_for(Dtype::fp32, device, SIZE_MAX);
    const std::size_t for_cublas = device.is_gpu() ? std::size_t{256} << 20U : 0;
    return (5 * size.outputs() * sizeof(double)) + (kind_count * 2 * pool_lines * size.line_bytes) +
           for_cublas;
}

template <class Out>
GemmStress<Out>::GemmStress(Device& device, Arena& arena, const ProductSize& size)
    : device_(&device),
      arena_(&arena),
      size_(size),
      time_for_one_(nominal_time(size, device.facts())) {
    if constexpr (built_with_cuda) {
        if (device.facts().is_gpu() && !device.lack_of(Library::cublas)) {
            cublas_ = matmul::open_cublas(device, size.type, matmul::SumOrder::in_line);
        }
    }
    c_ = device.allocate<Out>("C", size.outputs());
    kept_ = device.allocate<Out>("the wrong product", size.outputs());
    sms_ = device.allocate<SmId>("the map of SMs", size.outputs() / least_side / least_side);
    counters_ = device.allocate<Counters>("the counters", 1);
}

template <class Out>
void GemmStress<Out>::load(OperandKind kind, std::span<const std::byte> lines) {
    auto& operand_pool = lines_.at(static_cast<std::size_t>(kind));
    operand_pool = device_->allocate<std::byte>("the operand pool", lines.size());
    if (size_.type == Dtype::fp64) {
        upload_lines<double>(*device_, operand_pool, lines);
    } else if (size_.type == Dtype::fp32) {
        upload_lines<float>(*device_, operand_pool, lines);
    } else {
        device_->upload(operand_pool, lines);
    }
}

template <class Out>
void GemmStress<Out>::hold_to(OperandKind kind, const Answers<Out>& answers) {
    Buffer<Out>& buffer = answer_buffers_.at(static_cast<std::size_t>(kind));
    buffer = device_->allocate<Out>("the answers", answers.values.size());
    // As bytes: answers are no operands, for a planted fault to shorten.
    device_->stages().on_device("uploading the answers", Seconds(1), [&] {
        device_->backend().upload(buffer.allocation().payload(), std::as_bytes(answers.values));
    });
    answers_.at(static_cast<std::size_t>(kind)) = {{buffer.data(), buffer.size()},
                                                   answers.any_zero};
}

template <class Out>
OperandFill GemmStress<Out>::next_fill(const OperandLayout& layout) {
    return {.layout = layout,
            .negate = Negation::of(size_.type),
            .side = size_.side,
            .line_words = size_.line_bytes / sizeof(Word),
            .operand_pool = reinterpret_cast<const Word*>(
                lines_.at(static_cast<std::size_t>(layout.kind)).data()),
            .operands = arena_->next(size_.operand_bytes())};
}

template <class Out>
Work GemmStress<Out>::work_of(std::size_t count) const {
    return {.name = cublas_ ? "cuBLAS's products" : "the product kernel",
            .units = count,
            .nominal_time = time_for_one_ * static_cast<double>(count),
            .sequential = true};
}

template <class Out>
template <class In>
matmul::Piece<In, Out> GemmStress<Out>::piece(const OperandFill& fill, Out* c) const {
    using matmul::Layout;
    const std::size_t side = size_.side;
    const auto operand = [&](std::size_t which) {
        return reinterpret_cast<const In*>(fill.operands + (which * side * fill.line_words));
    };
    return {.a = {operand(0), Layout::dense(side, size_.depth())},
            .b = {operand(1), Layout::dense(size_.depth(), side, true)},
            .c = {c, Layout::dense(side, side)},
            .sms = {sms_.data(), Layout::dense(side / least_side, side / least_side)},
            .extent = {.rows = side, .cols = side, .depth = size_.depth()}};
}

template <class Out>
void GemmStress<Out>::multiply_on_gpu(const OperandFill& fill, Out* c) {
    if (cublas_) {
        const auto untyped = piece<void>(fill, c);
        cublas_->multiply(
            {.a = untyped.a, .b = untyped.b, .c = {c, untyped.c.layout}, .extent = untyped.extent});
    } else if constexpr (built_with_cuda && std::is_floating_point_v<Out>) {
        matmul::launch_tiled(device_->backend().stream(), piece<Out>(fill, c));
    }
}

template <class Out>
void GemmStress<Out>::multiply_on_host(const OperandFill& fill, Out* c) {
    matmul::with_storage<Out>(size_.type, [&]<class In>(In /*tag*/) {
        matmul::multiply_on_cpu(device_->pool(), piece<In>(fill, c), size_.type,
                                matmul::SumOrder::in_line);
    });
}

template <class Out>
void GemmStress<Out>::inject_fault(OperandKind kind) {
    const Allocation& c = c_.allocation();
    device_->injector().before_download(device_->backend(),
                                        {.data = c.payload(),
                                         .size = c_.size(),
                                         .type = dtype_of<Out>(),
                                         .buffer_end = c.payload() + c.bytes,
                                         .origin = {.is_dense = is_dense(kind)}});
}

template <class Out>
StressResult GemmStress<Out>::run(const OperandLayout& layout, std::size_t count) {
    const OperandFill fill = next_fill(layout);
    const auto comparison = [&](std::size_t product) {
        return ProductCheck<Out>{.layout = layout,
                                 .number = static_cast<unsigned>(product + 1),
                                 .side = size_.side,
                                 .c = c_.data(),
                                 .answers = answers_.at(static_cast<std::size_t>(layout.kind)),
                                 .kept = kept_.data(),
                                 .counters = counters_.data()};
    };
    const auto on_gpu = [&](Range products, auto stream) {
        if (products.begin == 0) {
            launch_operand_fill(stream, fill);
        }
        for (std::size_t product = products.begin; product < products.end; ++product) {
            multiply_on_gpu(fill, c_.data());
            inject_fault(layout.kind);
            launch_product_check(stream, comparison(product));
        }
    };
    const auto on_cpu = [&](Range products) {
        if (products.begin == 0) {
            fill_on_cpu(device_->pool(), fill);
        }
        for (std::size_t product = products.begin; product < products.end; ++product) {
            multiply_on_host(fill, c_.data());
            inject_fault(layout.kind);
            check_on_cpu(comparison(product));
        }
    };
    StressResult done;
    device_->upload(counters_, std::span<const Counters>(&done.counters, 1));
    LaunchPlan plan;
    done.time = device_->run(work_of(count), plan, on_gpu, on_cpu);
    device_->download(std::span(&done.counters, 1), counters_);
    // A single product tells the pace only until several have been timed together.
    if ((count > 1 || !paced_) && done.counters.compared == count * size_.outputs() &&
        done.time > Seconds{}) {
        time_for_one_ = done.time / static_cast<double>(count);
        paced_ = count > 1;
    }
    return done;
}

template <class Out>
HostArray<Out> GemmStress<Out>::wrong_product() {
    HostArray<Out> values(kept_.size());
    device_->download(values.span(), kept_);
    return values;
}

template class GemmStress<float>;
template class GemmStress<double>;
template class GemmStress<std::int32_t>;

}  // namespace gpudiag::burn
