#pragma once

#include <vector>

#include "kernels/matmul/problem.hpp"
#include "lib/verify/tensor_core/model.hpp"

/// `dot` for many values at once, in a form that the compiler vectorises.
namespace gpudiag::tensor_core {

/// A number as its fraction times 2 to its exponent.
struct Factor {
    float fraction = 0;
    std::int32_t exponent = exponent_of_zero;
};

/// The first row of the first matrix, in the order in which its `depth` terms are added.
std::vector<Factor> prepare_row(const Model& model, matmul::Matrices<const float> a,
                                std::size_t depth);

/// Some columns of B, prepared likewise.
class Strip {
public:
    static constexpr std::size_t width = 32;
    using Row = std::array<float, width>;

    struct Factors {
        Row fractions{};
        std::array<std::int32_t, width> exponents{};
    };

    /// The first `cols` columns of the first matrix, which are at most `width`.
    Strip(const Model& model, matmul::Matrices<const float> b, std::size_t depth, std::size_t cols);

    /// A row of the product. No sum may overflow.
    [[nodiscard]] Row times(std::span<const Factor> row) const;

private:
    Model model_;
    std::vector<Factors> rows_;
};

}  // namespace gpudiag::tensor_core
