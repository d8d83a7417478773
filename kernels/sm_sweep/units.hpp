#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "kernels/runtime/sm_map.hpp"
#include "lib/base/dtype.hpp"
#include "lib/base/names.hpp"

namespace gpudiag::sm_sweep {

// clang-format off
enum class Unit : std::uint8_t {
    fp32, fp64, fp16, integer, div_sqrt, approximate,
    tensor_fp16, tensor_bf16, tensor_tf32, tensor_fp64, tensor_int8, tensor_fp8,
    shared_memory, registers, shuffles, atomics,
};
inline constexpr auto unit_names = name_list(
    "fp32", "fp64", "fp16", "integer", "div-sqrt", "approximate",
    "tensor-fp16", "tensor-bf16", "tensor-tf32", "tensor-fp64", "tensor-int8", "tensor-fp8",
    "shared-memory", "registers", "shuffles", "atomics");
// clang-format on
constexpr Names names_of(Unit /*tag*/) { return unit_names; }

/// The first compute capability that has the unit.
constexpr int first_capability(Unit unit) {
    switch (unit) {
        case Unit::fp16: return 53;
        case Unit::tensor_fp16: return 70;
        case Unit::tensor_int8: return 72;
        case Unit::tensor_bf16:
        case Unit::tensor_tf32:
        case Unit::tensor_fp64: return 80;
        case Unit::tensor_fp8: return 89;
        default: return 50;
    }
}

/// Operands and answers are all kept as words, whatever their type.
using Word = std::uint32_t;

/// Every block is given the same operands, in four planes, and answers with a plane of its own.
inline constexpr unsigned plane_words = 16384;
inline constexpr unsigned operand_words = 4 * plane_words;

/// A plane is rows of this many values, and the row decides which of its operations a unit does.
inline constexpr unsigned block_threads = 256;

enum class FloatStep : std::uint8_t { fused, product, sum, product_error, quotient, root };
enum class IntegerStep : std::uint8_t {
    low_product,
    high_product,
    sum,
    logic,
    rotation,
    bit_counts,
    quotient
};
enum class ApproximateStep : std::uint8_t { reciprocal, reciprocal_root, exp2, log2, sine, cosine };
enum class ShuffleStep : std::uint8_t { any_lane, butterfly, up, down, ballot };
enum class AtomicStep : std::uint8_t { add, exclusive_or, max, min };

/// The operation for value `index`, where rows take turns with those from `first` to `last`.
template <class Step>
constexpr Step step_at(unsigned index, Step last, Step first = Step{}) {
    const auto begin = static_cast<unsigned>(first);
    return static_cast<Step>(begin +
                             (index / block_threads % (static_cast<unsigned>(last) + 1 - begin)));
}

/// How far a shuffle reaches: from 1 to 31 lanes.
constexpr unsigned reach_at(unsigned index) { return 1 + (index / block_threads % 31); }

/// A tensor unit multiplies many pairs: A in the first plane by rows, B in the second by columns.
struct Tensors {
    static constexpr unsigned side = 16;

    Dtype type = Dtype::fp16;

    [[nodiscard]] constexpr unsigned depth() const { return type == Dtype::fp8 ? 32 : 16; }
    [[nodiscard]] constexpr unsigned products() const {
        return plane_words / (side * side) / (type == Dtype::fp64 ? 2 : 1);
    }
};

constexpr std::optional<Tensors> tensors_of(Unit unit) {
    constexpr std::array types{Dtype::fp16, Dtype::bf16, Dtype::tf32,
                               Dtype::fp64, Dtype::int8, Dtype::fp8};
    const std::size_t index =
        static_cast<std::size_t>(unit) - static_cast<std::size_t>(Unit::tensor_fp16);
    return index < types.size() ? std::optional(Tensors{types.at(index)}) : std::nullopt;
}

/// One block's part of a launch.
struct UnitTest {
    const Word* operands = nullptr;
    Word* answers = nullptr;
    unsigned shared_words = 0;  ///< How much shared memory its unit tests.
};

}  // namespace gpudiag::sm_sweep
