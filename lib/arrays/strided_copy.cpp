#include "lib/arrays/strided_copy.hpp"

#include <algorithm>
#include <cstring>

namespace gpudiag {
namespace {

/// Steps in elements.
struct Axis {
    std::size_t extent = 1;
    std::size_t from_step = 0;
    std::size_t to_step = 0;
};

/// A tile of 32×32 elements keeps the lines of both sides in the first-level cache.
constexpr std::size_t tile = 32;

template <std::size_t bytes>
void copy_plane(const char* from, char* to, Axis rows, Axis columns) {
    for (std::size_t top = 0; top < rows.extent; top += tile) {
        for (std::size_t left = 0; left < columns.extent; left += tile) {
            for (std::size_t i = top; i < std::min(top + tile, rows.extent); ++i) {
                for (std::size_t j = left; j < std::min(left + tile, columns.extent); ++j) {
                    std::memcpy(to + (((i * rows.to_step) + j) * bytes),
                                from + (((i * rows.from_step) + (j * columns.from_step)) * bytes),
                                bytes);
                }
            }
        }
    }
}

auto plane_copier(std::size_t element_bytes) {
    switch (element_bytes) {
        case 1: return copy_plane<1>;
        case 2: return copy_plane<2>;
        case 4: return copy_plane<4>;
        case 8: return copy_plane<8>;
        default: return copy_plane<16>;
    }
}

/// Those longer than 1, from the last to the first.
std::vector<Axis> axes_of(const StridedLayout& layout) {
    std::vector<Axis> axes;
    std::size_t to_step = 1;
    for (std::size_t axis = layout.shape.size(); axis-- > 0; to_step *= layout.shape[axis]) {
        if (layout.shape[axis] > 1) {
            axes.push_back({layout.shape[axis], layout.strides[axis], to_step});
        }
    }
    return axes;
}

}  // namespace

StridedLayout StridedLayout::by_rows(const Dimensions& shape) {
    const Dimensions strides = by_columns({shape.rbegin(), shape.rend()}).strides;
    return {.shape = shape, .strides = {strides.rbegin(), strides.rend()}};
}

StridedLayout StridedLayout::by_columns(const Dimensions& shape) {
    StridedLayout layout{.shape = shape};
    std::size_t stride = 1;
    for (const std::size_t extent : shape) {
        layout.strides.push_back(stride);
        stride *= extent;
    }
    return layout;
}

bool StridedLayout::is_dense() const {
    return std::ranges::all_of(axes_of(*this),
                               [](const Axis& axis) { return axis.from_step == axis.to_step; });
}

std::size_t StridedLayout::span() const {
    std::size_t span = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        span += std::min(size_of({shape[axis] - 1, strides[axis]}), SIZE_MAX - span);
    }
    return span;
}

void copy_by_rows(std::string_view from, const StridedLayout& layout, std::size_t element_bytes,
                  std::span<char> to) {
    std::vector<Axis> axes = axes_of(layout);
    axes.resize(std::max<std::size_t>(axes.size(), 2));
    // A plane is spanned by the last axis and by the one that the source has closest together.
    std::ranges::sort(std::span(axes).subspan(1), {}, &Axis::from_step);
    const std::size_t planes = size_of(layout.shape) / axes[0].extent / axes[1].extent;
    const auto copy = plane_copier(element_bytes);
    for (std::size_t plane = 0; plane < planes; ++plane) {
        std::size_t from_at = 0;
        std::size_t to_at = 0;
        std::size_t rest = plane;
        for (const Axis& axis : std::span(axes).subspan(2)) {
            from_at += rest % axis.extent * axis.from_step;
            to_at += rest % axis.extent * axis.to_step;
            rest /= axis.extent;
        }
        copy(&from[from_at * element_bytes], &to[to_at * element_bytes], axes[1], axes[0]);
    }
}

}  // namespace gpudiag
