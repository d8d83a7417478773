#pragma once

#include <functional>
#include <vector>

#include "lib/base/dtype.hpp"

namespace gpudiag::test {

using Floats = std::vector<float>;

Floats floats_of(std::size_t count, const std::function<double(std::size_t)>& value_at);

Floats normal_floats(std::uint64_t seed, std::size_t count);

/// Each value times `factor`, rounded to the type.
Floats rounded(const Floats& values, Dtype type, double factor = 1);

/// A (m × k) times B (k × n), of the first `terms` terms. Every `block` of them is added exactly,
/// and then to a running sum in the type `sums`.
struct Summing {
    std::size_t k = 1;
    std::size_t terms = k;
    std::size_t block = 1;
    Dtype sums = Dtype::fp32;
};

Floats product_of(const Floats& a, const Floats& b, const Summing& how);

}  // namespace gpudiag::test
