#include "lib/verify/matmul/dot_model.hpp"

#include <fmt/format.h>

#include "lib/verify/tensor_core/generations.hpp"

namespace gpudiag::matmul {

DotModel dot_model_for(const DeviceFacts& device, Dtype type, Route route) {
    if (!device.is_gpu() || !is_for_tensor_cores(type) || type == Dtype::int8) {
        return {};
    }
    const auto* const generation = tensor_core::generation_of(device.compute_capability);
    auto model = generation != nullptr ? generation->model(type) : std::nullopt;
    if (!model) {
        return {.is_confirmed = false};
    }
    // The RTX 50 series has an fp8 instruction of its own for `mma.sync`.
    const bool widens = generation->has_fp8_through_fp16 && device.compute_capability < 120;
    if (type == Dtype::fp8 && route == Route::mma_sync && widens) {
        model = through_fp16(*generation, type);
    } else if (type == Dtype::fp8 && route == Route::cublas && model->adder.kept_bits < 23) {
        model->promote_every = tensor_core::cublas_promotes_every;
    }
    return {.tensor_cores = model, .is_confirmed = generation->is_confirmed};
}

void report_model_mismatch(Result& result, std::string_view what) {
    result.verdict = Verdict::warn;
    result.findings.insert(
        result.findings.begin(),
        {.cause = Cause::model_mismatch,
         .evidence = fmt::format(
             "The CPU's model of the tensor cores gives other bits for {}. The card is inside the "
             "rounding bound and agrees with itself, and the model has not been confirmed for "
             "such a case, so the model may be what is wrong.",
             what)});
}

}  // namespace gpudiag::matmul
