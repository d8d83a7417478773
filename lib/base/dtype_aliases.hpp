#pragma once

#include <optional>
#include <string_view>

#include "lib/base/dtype.hpp"

namespace gpudiag {

/// The type of an array's elements. A complex one is two values of `type`.
struct ElementType {
    Dtype type = Dtype::fp32;
    bool is_complex = false;

    [[nodiscard]] std::size_t bytes() const { return format_of(type).bytes * (is_complex ? 2 : 1); }

    /// Our name for it: complex64 for a pair of fp32.
    [[nodiscard]] std::string_view name() const;
};

/// The type that a name stands for here, in C, NumPy, PyTorch or safetensors: bf16, double,
/// np.float32, torch.float8_e4m3fn, F16.
std::optional<ElementType> element_type_named(std::string_view name);

}  // namespace gpudiag
