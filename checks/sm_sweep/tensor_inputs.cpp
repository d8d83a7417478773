#include "checks/sm_sweep/tensor_inputs.hpp"

#include "kernels/sm_sweep/model.hpp"
#include "lib/verify/matmul/bounds.hpp"
#include "lib/verify/matmul/dot_model.hpp"
#include "lib/verify/matmul/operands.hpp"
#include "lib/verify/matmul/panels.hpp"
#include "lib/verify/tensor_core/generations.hpp"

namespace gpudiag::sm_sweep {
namespace {

/// Dense data, with the exact tests in place of its first two quarters.
template <class V>
matmul::Operands<V> mixed_operands(ThreadPool& pool, matmul::InputSpec spec, matmul::Data data) {
    using OneHot = matmul::OneHotOperands<V>;
    matmul::Operands<V> all = matmul::make_dense<V>(pool, spec, data);
    const auto put = [&](std::size_t quarter, const matmul::Operands<V>& part) {
        std::ranges::copy(part.a_values.view(), &all.a_values[quarter * part.a_values.size()]);
        std::ranges::copy(part.b_values.view(), &all.b_values[quarter * part.b_values.size()]);
    };
    spec.shape.batch /= 4;
    put(0, matmul::make_integers<V>(pool, spec));
    put(1, OneHot(pool, spec, OneHot::Sparse::b).operands());
    return all;
}

/// Tensor cores for fp64 take fused multiply-adds, on the cards that gpudiag has met.
matmul::DotModel model_of(const DeviceFacts& device, Unit unit, Dtype type) {
    matmul::DotModel model = dot_model_for(
        device, type, is_wgmma(unit) ? matmul::Route::wgmma : matmul::Route::mma_sync);
    const auto* const generation = tensor_core::generation_of(device.compute_capability);
    if (type == Dtype::fp64 && device.is_gpu() && generation != nullptr) {
        model.is_confirmed = generation->is_confirmed;
    }
    return model;
}

template <class V>
ProbeInputs inputs_from(ThreadPool& pool, Tensors shape, const matmul::DotModel& model,
                        const matmul::Operands<V>& operands) {
    ProbeInputs inputs{.operands = std::vector<Word>(operand_words),
                       .answers = std::vector<Word>(plane_words),
                       .type = shape.sum_type()};
    for (const std::size_t plane : {0, 1}) {
        const HostArray<V>& values = plane == 0 ? operands.a_values : operands.b_values;
        for (std::size_t i = 0; i < values.size(); ++i) {
            set_element(std::span(inputs.operands).subspan(plane * plane_words), shape.type, i,
                        values[i]);
        }
    }
    const auto reference = make_panel_reference(
        pool, operands, all_panels(operands.shape).front(),
        {.magnitudes = !model.is_confirmed, .replay = true, .tensor_cores = model.tensor_cores});
    const matmul::Bound bound = matmul::rounding_bound(shape.type, shape.depth());
    const std::size_t count = reference.replayed.size();
    for (std::size_t i = 0; i < count; ++i) {
        set_element(inputs.answers, inputs.type, i, reference.replayed[i]);
        if (!model.is_confirmed) {
            inputs.near.push_back(
                {reference.exact[i], i < count / 2 ? 0 : bound.at(reference.magnitude[i])});
        }
    }
    return inputs;
}

}  // namespace

ProbeInputs make_tensor_inputs(ThreadPool& pool, const DeviceFacts& device, Unit unit,
                               matmul::Data data, std::uint64_t seed) {
    const Tensors shape = tensors_of(unit).value();
    const matmul::InputSpec spec{.shape = {.m = shape.rows,
                                           .n = shape.cols,
                                           .k = shape.depth(),
                                           .batch = shape.products(),
                                           .transpose_b = true},
                                 .type = shape.type,
                                 .seed = seed};
    const matmul::DotModel model = model_of(device, unit, shape.type);
    return shape.type == Dtype::fp64
               ? inputs_from(pool, shape, model, mixed_operands<double>(pool, spec, data))
               : inputs_from(pool, shape, model, mixed_operands<float>(pool, spec, data));
}

}  // namespace gpudiag::sm_sweep
