#include "kernels/matmul/product.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/matmul/cublas.hpp"
#include "kernels/matmul/kernels.hpp"
#include "kernels/matmul/on_cpu.hpp"
#include "kernels/matmul/slices.hpp"

namespace gpudiag::matmul {
namespace {

/// How the three matrices lie on the device.
struct Storage {
    std::size_t k;
    std::size_t n;
    bool transpose_a;
    bool transpose_b;
    std::size_t k_multiple = 1;

    [[nodiscard]] bool is_padded() const { return k_multiple > 1; }
};

/// Tensor cores take the terms in order only from aligned lines of k, and cuBLAS has no other
/// layout for 8 bits. Otherwise it is as asked for, also where the order may then be another.
Storage storage_for(const Shape& shape, Dtype type, Impl impl) {
    constexpr std::size_t mma_bytes = 32;
    const std::size_t bytes = format_of(type).bytes;
    if (is_for_tensor_cores(type) && impl == Impl::kernel) {
        return {round_up(shape.k, mma_bytes / bytes), shape.n, false, true, mma_bytes / bytes};
    }
    const bool is_free = !shape.transpose_a && !shape.transpose_b && !is_too_thin_to_pad(shape);
    if (bytes == 1 || (is_for_tensor_cores(type) && impl == Impl::unsplit_cublas && is_free)) {
        return {round_up(shape.k, cublas_multiple), round_up(shape.n, cublas_multiple), false, true,
                cublas_multiple};
    }
    return {shape.k, shape.n, shape.transpose_a, shape.transpose_b};
}

bool is_cublas(Impl impl) { return impl == Impl::cublas || impl == Impl::unsplit_cublas; }

SumOrder order_of(Impl impl) { return impl == Impl::cublas ? SumOrder::any : SumOrder::in_line; }

std::string name_of(Impl impl) {
    if (is_cublas(impl)) {
        return "cuBLAS's product";
    }
    return impl == Impl::kernel ? "the product kernel" : "the plain product kernel";
}

/// The card may run code that was built for an older generation.
void require_tensor_kernel([[maybe_unused]] Device& device, Dtype type) {
    const int since = first_capability_of_mma(type);
    bool has_code = false;
    if constexpr (built_with_cuda) {
        device.stages().in_driver("loading a kernel", [&] {
            has_code = capability_of_code(tensor_kernel(type)) >= since &&
                       (type != Dtype::fp8 || kernels_have_fp8());
        });
    }
    if (!has_code) {
        throw Error(
            {.cause = Cause::unsupported,
             .summary = fmt::format("gpudiag's kernel has no {} on this card", name_of(type)),
             .evidence = fmt::format("It needs compute capability {:.1f}, and a build for it.",
                                     since / 10.0)});
    }
}

template <class T>
auto erase_type(Matrices<T> matrices) {
    using Void = std::conditional_t<std::is_const_v<T>, const void, void>;
    return Matrices<Void>{matrices.data, matrices.layout};
}

/// In is how an operand is stored: float, double, or the bits of a narrower type.
template <class In, class Out>
class DeviceProduct final : public Product<Out> {
    using V = ValueFor<Out>;

public:
    DeviceProduct(Device& device, const Shape& shape, Dtype type, Impl impl)
        : device_(&device),
          shape_(shape),
          type_(type),
          impl_(impl),
          storage_(storage_for(shape, type, impl)),
          slices_(slice_product(shape, type, device.facts(), name_of(impl))),
          plans_(slices_.size()),
          shifted_plans_(slices_.size(), LaunchPlan::shifted()) {
        if constexpr (built_with_cuda) {
            if (is_cublas(impl) && device.facts().is_gpu()) {
                cublas_ = open_cublas(device, type, order_of(impl));
            }
        }
        if (impl == Impl::kernel && is_for_tensor_cores(type) && device.facts().is_gpu()) {
            require_tensor_kernel(device, type);
        }
        a_ = device.allocate<In>("A", shape.batch * shape.m * storage_.k);
        b_ = device.allocate<In>("B", shape.batch * storage_.k * storage_.n);
        c_ = device.allocate<Out>("C", shape.outputs());
        if (cublas_ && storage_.n != shape.n) {
            padded_c_ = device.allocate<Out>("padded C", shape.batch * shape.m * storage_.n);
        }
        if (impl == Impl::kernel) {
            sms_ = device.allocate<SmId>("the map of SMs", tiling().tiles());
        }
    }

    void load(const Operands<V>& operands) override {
        is_dense_ = operands.is_dense;
        if constexpr (std::is_same_v<In, V>) {
            if (!storage_.is_padded()) {
                device_->upload(a_, operands.a_values.view());
                device_->upload(b_, operands.b_values.view());
                return;
            }
        }
        upload_packed(a_, a_layout(), operands.a(), shape_.m, shape_.k);
        upload_packed(b_, b_layout(), operands.b(), shape_.k, shape_.n);
    }

    void run(Observation<Out>& into) override { run_with(plans_, into, is_dense_); }

    /// A planted `dense-flip` stands for one SM that errs on one sum, which here another SM gets.
    void run_shifted(Observation<Out>& into) override { run_with(shifted_plans_, into, false); }

private:
    [[nodiscard]] Layout a_layout() const {
        return Layout::dense(shape_.m, storage_.k, storage_.transpose_a);
    }
    [[nodiscard]] Layout b_layout() const {
        return Layout::dense(storage_.k, storage_.n, storage_.transpose_b);
    }
    [[nodiscard]] Tiling tiling() const {
        return Extent{.batches = shape_.batch, .rows = shape_.m, .cols = shape_.n}.tiling();
    }

    [[nodiscard]] In stored(V value) const {
        if constexpr (std::is_same_v<In, V>) {
            return value;
        } else {
            return static_cast<In>(encode(type_, value));
        }
    }

    /// Encodes the values in the device's layout, with zeros for padding.
    void upload_packed(const Buffer<In>& to, const Layout& layout, Matrices<const V> from,
                       std::size_t rows, std::size_t cols) {
        HostArray<In> packed(to.size());
        const std::size_t lines = layout.batch_stride / layout.pitch;
        const std::size_t step = ceil_div(light_work_step, layout.pitch);
        device_->pool().for_ranges(shape_.batch * lines, step, [&](Range range) {
            for (std::size_t line = range.begin; line < range.end; ++line) {
                const std::size_t batch = line / lines;
                const std::size_t across = line % lines;
                for (std::size_t along = 0; along < layout.pitch; ++along) {
                    const std::size_t row = layout.transposed ? along : across;
                    const std::size_t col = layout.transposed ? across : along;
                    const V value = row < rows && col < cols ? *from.at(batch, row, col) : 0;
                    packed[(line * layout.pitch) + along] = stored(value);
                }
            }
        });
        device_->upload(to, packed.view());
    }

    [[nodiscard]] Piece<In, Out> piece_for(const Slice& slice, const Band& band) const {
        const std::size_t batch = band.batches.begin;
        const std::size_t top = band.rows.begin;
        const std::size_t left = slice.cols.begin;
        Piece<In, Out> piece{
            .a = Matrices<const In>{a_.data(), a_layout()}.from(batch, top, slice.depth.begin),
            .b = Matrices<const In>{b_.data(), b_layout()}.from(batch, slice.depth.begin, left),
            .c = Matrices<Out>{c_.data(), Layout::dense(shape_.m, shape_.n)}.from(batch, top, left),
            .extent = {.batches = band.batches.size(),
                       .rows = band.rows.size(),
                       .cols = slice.cols.size(),
                       .depth = slice.depth.size(),
                       .resume = slice.depth.begin > 0}};
        if (sms_) {
            piece.sms =
                Matrices<SmId>{sms_.data(), Layout::dense(tiling().down(), tiling().across())}.from(
                    batch, top / tile_side, left / tile_side);
        }
        return piece;
    }

    void call_cublas(const Slice& slice, const Band& band) {
        const Piece<In, Out> piece = piece_for(slice, band);
        Piece<void, void> call{.a = erase_type(piece.a),
                               .b = erase_type(piece.b),
                               .c = erase_type(piece.c),
                               .extent = piece.extent};
        if (storage_.is_padded()) {
            call.extent.depth = round_up(call.extent.depth, storage_.k_multiple);
            call.extent.cols = round_up(call.extent.cols, cublas_multiple);
        }
        if (padded_c_) {
            const Matrices<Out> padded{padded_c_.data(), Layout::dense(shape_.m, storage_.n)};
            call.c = erase_type(padded.from(band.batches.begin, band.rows.begin, slice.cols.begin));
        }
        cublas_->multiply(call);
        if (padded_c_) {
            cublas_->crop(erase_type(piece.c), call.c, piece.extent);
        }
    }

    Seconds run_slice(const Slice& slice, LaunchPlan& plan) {
        const auto on_gpu = [&](Range units, [[maybe_unused]] auto stream) {
            for (const Band& band : bands_of(shape_, units)) {
                if (cublas_) {
                    call_cublas(slice, band);
                } else if (is_for_tensor_cores(type_)) {
                    launch_by_mma(stream, piece_for(slice, band), type_);
                } else if constexpr (std::is_same_v<In, Out>) {
                    const auto launch = impl_ == Impl::plain ? launch_plain<In> : launch_tiled<In>;
                    launch(stream, piece_for(slice, band));
                }
            }
        };
        const auto on_cpu = [&](Range units) {
            for (const Band& band : bands_of(shape_, units)) {
                multiply_on_cpu(device_->pool(), piece_for(slice, band), type_, order_of(impl_));
            }
        };
        return device_->run(slice.work, plan, on_gpu, on_cpu);
    }

    void run_with(std::vector<LaunchPlan>& plans, Observation<Out>& into, bool is_dense) {
        device_->poison(c_);
        if (padded_c_) {
            device_->poison(padded_c_);
        }
        if (sms_) {
            device_->poison(sms_);
        }
        into.kernel_time = {};
        for (std::size_t i = 0; i < slices_.size(); ++i) {
            into.kernel_time += run_slice(slices_[i], plans[i]);
        }
        into.sms = sms_ ? device_->collect_sms(sms_, tiling()) : SmMap{};
        into.values.resize_for_overwrite(c_.size());
        device_->collect(into.values.span(), c_, {.sms = &into.sms, .is_dense = is_dense});
        into.violations = device_->inspect_guards();
    }

    Device* device_;
    Shape shape_;
    Dtype type_;
    Impl impl_;
    Storage storage_;
    std::vector<Slice> slices_;
    std::vector<LaunchPlan> plans_;
    std::vector<LaunchPlan> shifted_plans_;
    bool is_dense_ = false;
    LibraryHandle<Cublas> cublas_;
    Buffer<In> a_;
    Buffer<In> b_;
    Buffer<Out> c_;
    Buffer<Out> padded_c_;
    Buffer<SmId> sms_;
};

}  // namespace

template <class Out>
std::unique_ptr<Product<Out>> make_product(Device& device, const Shape& shape, Dtype type,
                                           Impl impl) {
    return with_storage<Out>(type, [&]<class In>(In /*tag*/) -> std::unique_ptr<Product<Out>> {
        return std::make_unique<DeviceProduct<In, Out>>(device, shape, type, impl);
    });
}

template std::unique_ptr<Product<float>> make_product(Device&, const Shape&, Dtype, Impl);
template std::unique_ptr<Product<double>> make_product(Device&, const Shape&, Dtype, Impl);
template std::unique_ptr<Product<std::int32_t>> make_product(Device&, const Shape&, Dtype, Impl);

bool is_too_thin_to_pad(const Shape& shape) {
    constexpr double affordable_values = 0x1p26;
    const auto values = [&](std::size_t multiple) {
        const auto n = static_cast<double>(round_up(shape.n, multiple));
        const auto k = static_cast<double>(round_up(shape.k, multiple));
        return static_cast<double>(shape.batch) *
               ((static_cast<double>(shape.m) * (n + k)) + (n * k));
    };
    return values(cublas_multiple) > std::max(affordable_values, 2 * values(1));
}

double device_bytes(const Shape& shape, Dtype type, Impl impl) {
    const auto real = [](std::size_t count) { return static_cast<double>(count); };
    const Storage storage = storage_for(shape, type, is_cublas(impl) ? Impl::unsplit_cublas : impl);
    const double operands = (real(shape.m) + real(storage.n)) * real(storage.k);
    const double outputs = real(shape.m) * real(shape.n + (storage.n != shape.n ? storage.n : 0));
    const double tiles = real(ceil_div(shape.m, tile_side)) * real(ceil_div(shape.n, tile_side));
    return real(shape.batch) * ((operands * real(format_of(type).bytes)) +
                                (outputs * (type == Dtype::fp64 ? 8 : 4)) + (tiles * sizeof(SmId)));
}

}  // namespace gpudiag::matmul
