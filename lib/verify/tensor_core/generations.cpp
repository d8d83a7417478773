#include "lib/verify/tensor_core/generations.hpp"

namespace gpudiag::tensor_core {
namespace {

/// After Khattak and Mikaitis, "Accurate Models of NVIDIA Tensor Cores". The tests hold these rows
/// to the outputs that they captured, except for Turing's and for Blackwell's own fp8.
// clang-format off
constexpr auto table = std::to_array<Generation>({
    //                 fp16      bf16      TF32     fp8
    {"Volta",     70,  {4, 23},  {},       {},      {}},
    {"Turing",    75,  {8, 24},  {},       {},      {}},
    {"Ampere",    80,  {8, 24},  {8, 24},  {4, 24}, {}},
    {"Ada",       89,  {8, 24},  {8, 24},  {4, 24}, {16, 13}},
    {"Hopper",    90,  {16, 25}, {16, 25}, {8, 25}, {32, 13}, true, true},
    {"Blackwell", 100, {16, 25}, {16, 25}, {8, 25}, {32, 25}, true},
});
// clang-format on

bool is_fp8(Dtype type) { return type == Dtype::fp8 || type == Dtype::fp8_e5m2; }

}  // namespace

std::span<const Generation> generations() { return table; }

const Generation* generation_of(int compute_capability) {
    const auto* const later =
        std::ranges::upper_bound(table, compute_capability, {}, &Generation::first_capability);
    return later == table.begin() ? nullptr : std::prev(later);
}

std::optional<Model> Generation::model(Dtype type) const {
    Adder adder;
    switch (type) {
        case Dtype::fp16: adder = fp16; break;
        case Dtype::bf16: adder = bf16; break;
        case Dtype::tf32: adder = tf32; break;
        default: adder = is_fp8(type) ? fp8 : Adder{};
    }
    return adder.block != 0 ? std::optional(Model{type, adder}) : std::nullopt;
}

Model through_fp16(const Generation& generation, Dtype type) {
    return {type, generation.fp16, 2 * generation.fp16.block, true};
}

std::vector<Model> Generation::all_models(Dtype type) const {
    const std::optional<Model> own = model(type);
    if (!own) {
        return {};
    }
    std::vector<Model> models{*own};
    if (is_fp8(type)) {
        models.push_back({type, own->adder, cublas_promotes_every});
    }
    if (is_fp8(type) && has_fp8_through_fp16) {
        models.push_back(through_fp16(*this, type));
    }
    return models;
}

}  // namespace gpudiag::tensor_core
