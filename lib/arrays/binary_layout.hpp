#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "lib/arrays/array.hpp"
#include "lib/arrays/bad_input.hpp"
#include "lib/base/dtype_aliases.hpp"

/// What the readers of binary formats share.
namespace gpudiag {

/// NumPy's and PyTorch's own limit.
inline constexpr std::size_t most_dimensions = 64;

/// Of at most 8 bytes.
inline std::uint64_t little_endian(std::string_view bytes) {
    std::uint64_t value = 0;
    for (std::size_t i = bytes.size(); i-- > 0;) {
        value = (value << 8U) | static_cast<unsigned char>(bytes[i]);
    }
    return value;
}

/// An array that has yet to get its values. A scalar is a list of one; an empty array is refused.
inline Array array_of(const std::string& name, const Dimensions& shape, ElementType element) {
    if (size_of(shape) == 0) {
        refuse_file(name, "its array is empty", "check what was saved");
    }
    return {.name = name,
            .shape = shape.empty() ? Dimensions{1} : shape,
            .type = element.type,
            .is_complex = element.is_complex};
}

[[noreturn]] inline void refuse_type(const std::string& name, std::string_view type) {
    constexpr std::size_t longest_shown = 40;
    refuse_file(name,
                "its type '" + std::string(type.substr(0, longest_shown)) +
                    "' is not one that gpudiag reads",
                "convert it first, as with astype(numpy.float32) or tensor.float()");
}

}  // namespace gpudiag
