#pragma once

#include "checks/matmul/user_operands.hpp"
#include "lib/verify/diagnosis_input.hpp"

namespace gpudiag::matmul {

/// The product of a user's operands in fp64, with what is needed to say how far off it may be.
struct ExactProduct {
    Operands<double> operands;
    HostArray<double> value;
    HostArray<double> magnitude;  ///< Σ|a||b|
    HostArray<double> term_norm;  ///< √(Σa²b²)
    /// The most that the printing of the operands can have moved it. Empty if that is nothing.
    HostArray<double> from_print;

    /// How large the running sum typically gets, which is what its rounding errors grow with.
    [[nodiscard]] double sum_size(std::size_t i) const {
        return std::hypot(term_norm[i], value[i]);
    }
    [[nodiscard]] double print_error(std::size_t i) const {
        return from_print.size() > 0 ? from_print[i] : 0;
    }
};

/// The operands as their files have them.
Operands<double> operands_of(ThreadPool& pool, const UserOperands& user, const Shape& shape);

ExactProduct exact_product(ThreadPool& pool, const UserOperands& user, Operands<double> operands);

}  // namespace gpudiag::matmul
