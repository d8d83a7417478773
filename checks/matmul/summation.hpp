#pragma once

#include <span>
#include <vector>

#include "kernels/matmul/product.hpp"
#include "lib/verify/tensor_core/model.hpp"

/// The ways in which kernels add up the terms of one value, played through on the CPU to learn how
/// large their errors are on a user's own data.
namespace gpudiag::matmul {

/// The factors of one value's terms, which may be narrowed before they are multiplied.
struct Terms {
    std::vector<double> a;
    std::vector<double> b;

    [[nodiscard]] std::vector<double> products() const;
};

Terms terms_of(const Operands<double>& operands, std::size_t index);

/// Rounded once.
double exact_sum(std::span<const double> terms);

/// In `pieces` runs of terms, each in order, whose sums are then added. Every step rounds to
/// `type`.
double split_sum(std::span<const double> terms, std::size_t pieces, Dtype type);

/// Blocks of terms are added exactly, and the running sum is rounded to `type` after each. So is
/// each block's own sum, if it `rounds_blocks`.
double narrow_sum(std::span<const double> terms, std::size_t block, Dtype type, bool rounds_blocks);

/// About what a tensor core gives, for terms whose factors need not be numbers of its type. After
/// `promote_every` of them, the sum moves to an fp32 adder.
double truncating_sum(std::span<const double> terms, tensor_core::Adder adder,
                      std::size_t promote_every);

}  // namespace gpudiag::matmul
