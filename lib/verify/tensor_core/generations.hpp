#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "lib/verify/tensor_core/model.hpp"

namespace gpudiag::tensor_core {

/// The adders of one generation of GPUs. One with a block of 0 is not there.
struct Generation {
    std::string_view name;
    int first_capability = 0;
    Adder fp16;
    Adder bf16;
    Adder tf32;
    Adder fp8;
    bool has_fp8_through_fp16 = false;  ///< Its `mma.sync` on 8-bit floats compiles to fp16.
    bool is_confirmed = false;          ///< gpudiag itself has held such a card to these figures.

    /// Its own instruction for the type, with no promotion.
    [[nodiscard]] std::optional<Model> model(Dtype type) const;

    /// Every way that it has to multiply the type.
    [[nodiscard]] std::vector<Model> all_models(Dtype type) const;
};

/// From the oldest to the newest.
std::span<const Generation> generations();

/// The newest that is no newer than the card. Null before there were tensor cores.
const Generation* generation_of(int compute_capability);

/// For the 8-bit floats.
Model through_fp16(const Generation& generation, Dtype type);

/// cuBLAS moves its sums of 8-bit floats to an fp32 adder after so many terms.
inline constexpr std::size_t cublas_promotes_every = 128;

}  // namespace gpudiag::tensor_core
