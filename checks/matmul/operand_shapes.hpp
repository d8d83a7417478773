#pragma once

#include <optional>

#include "lib/arrays/array.hpp"

/// Turning the user's arrays into plain batches of matrices. Each has at least two dimensions, and
/// those before the last two are its batch.
namespace gpudiag::matmul {

inline std::size_t rows_of(const Array& array) { return array.shape[array.shape.size() - 2]; }

inline Dimensions batch_of(const Array& array) {
    return {array.shape.begin(), array.shape.end() - 2};
}

/// Transposes each matrix.
void transpose(Array& array, const ReadHints& hints);

/// The batch that both stretch to by NumPy's rule, if there is one.
std::optional<Dimensions> common_batch(const Array& a, const Array& b);

/// Repeats its matrices to fill that batch, which becomes one dimension.
void broadcast(Array& array, const Dimensions& batch, const ReadHints& hints);

}  // namespace gpudiag::matmul
