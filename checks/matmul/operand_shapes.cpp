#include "checks/matmul/operand_shapes.hpp"

#include "lib/arrays/stored_values.hpp"
#include "lib/verify/matmul/scalar.hpp"

namespace gpudiag::matmul {
namespace {

Dimensions padded(Dimensions shape, std::size_t rank) {
    shape.insert(shape.begin(), rank - shape.size(), 1);
    return shape;
}

void rearrange(Array& array, const StridedLayout& layout, const ReadHints& hints) {
    if (!layout.is_dense()) {
        array.bytes = copy_of(array, array.bytes.view, layout, false, hints).bytes;
    }
    array.shape = layout.shape;
}

}  // namespace

void transpose(Array& array, const ReadHints& hints) {
    StridedLayout layout = StridedLayout::by_rows(array.shape);
    const std::size_t last = array.shape.size() - 1;
    std::swap(layout.shape[last], layout.shape[last - 1]);
    std::swap(layout.strides[last], layout.strides[last - 1]);
    rearrange(array, layout, hints);
}

std::optional<Dimensions> common_batch(const Array& a, const Array& b) {
    const std::size_t rank = std::max(a.shape.size(), b.shape.size()) - 2;
    Dimensions batch = padded(batch_of(a), rank);
    const Dimensions other = padded(batch_of(b), rank);
    for (std::size_t axis = 0; axis < rank; ++axis) {
        if (batch[axis] != other[axis] && std::min(batch[axis], other[axis]) != 1) {
            return std::nullopt;
        }
        batch[axis] = std::max(batch[axis], other[axis]);
    }
    return batch;
}

void broadcast(Array& array, const Dimensions& batch, const ReadHints& hints) {
    StridedLayout layout = StridedLayout::by_rows(padded(array.shape, batch.size() + 2));
    for (std::size_t axis = 0; axis < batch.size(); ++axis) {
        if (std::exchange(layout.shape[axis], batch[axis]) == 1) {
            layout.strides[axis] = 0;
        }
    }
    rearrange(array, layout, hints);
    array.shape = dimensions(size_of(batch), rows_of(array), array.shape.back());
}

}  // namespace gpudiag::matmul
