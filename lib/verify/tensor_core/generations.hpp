#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "lib/verify/tensor_core/model.hpp"

namespace gpudiag::tensor_core {

/// The adders of one generation of GPUs. One with a block of 0 is not there.
struct Generation {
    std::string_view name;
    Adder fp16;
    Adder bf16;
    Adder tf32;
    Adder fp8;
    bool has_fp8_through_fp16 = false;  ///< Its `mma.sync` on 8-bit floats compiles to fp16.

    /// Its own instruction for the type, with no promotion.
    [[nodiscard]] std::optional<Model> model(Dtype type) const;

    /// Every way that it has to multiply the type.
    [[nodiscard]] std::vector<Model> all_models(Dtype type) const;
};

/// From the oldest to the newest.
std::span<const Generation> generations();

/// For the 8-bit floats.
Model through_fp16(const Generation& generation, Dtype type);

}  // namespace gpudiag::tensor_core
