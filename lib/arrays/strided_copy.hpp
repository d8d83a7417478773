#pragma once

#include <span>
#include <string_view>

#include "lib/arrays/array.hpp"

namespace gpudiag {

/// Where the elements of an array lie: number (i, j, …) at i·strides[0] + j·strides[1] + ….
struct StridedLayout {
    Dimensions shape;
    Dimensions strides;  ///< In elements.

    static StridedLayout by_rows(const Dimensions& shape);
    static StridedLayout by_columns(const Dimensions& shape);

    /// Whether they lie side by side in row-major order.
    [[nodiscard]] bool is_dense() const;

    /// How many elements lie from the first to the last, or `SIZE_MAX` if that overflows. The array
    /// is not empty.
    [[nodiscard]] std::size_t span() const;
};

/// Copies elements of 1, 2, 4, 8 or 16 bytes into row-major order.
void copy_by_rows(std::string_view from, const StridedLayout& layout, std::size_t element_bytes,
                  std::span<char> to);

}  // namespace gpudiag
