#pragma once

#include <array>
#include <cstdint>

#include "lib/base/dtype.hpp"
#include "lib/base/random.hpp"

/// The kinds of dense data.
namespace gpudiag::matmul {

// clang-format off
enum class Data : std::uint8_t {
    uniform, normal, positive, ramp, ones, wide,
    exponents, cancelling, subnormal, sparse, heavy_tailed, full_mantissas,
};
inline constexpr auto data_names = name_list(
    "uniform", "normal", "positive", "ramp", "ones", "wide",
    "exponents", "cancelling", "subnormal", "sparse", "heavy-tailed", "full-mantissas");
// clang-format on
constexpr Names names_of(Data /*tag*/) { return data_names; }

/// The kinds that each strain another part of the arithmetic, in turn.
constexpr Data straining_data(std::size_t turn) {
    using enum Data;
    constexpr std::array kinds{heavy_tailed, exponents,      cancelling, subnormal,
                               sparse,       full_mantissas, wide};
    return kinds.at(turn % kinds.size());
}

/// A full mantissa with either sign, and an exponent from -`span` to `span` - 1.
double scattered(Random random, std::size_t index, int span);

/// An element of A or B.
struct Element {
    bool is_of_b = false;
    std::size_t line = 0;  ///< Its row of A or column of B, counted through all batches.
    std::size_t k = 0;
    std::size_t index = 0;  ///< As if the operand were row-major.
};

/// One kind of data, for sums of `depth` terms of one type.
struct DataSpec {
    Data data = Data::uniform;
    Dtype type = Dtype::fp32;
    std::size_t depth = 1;
};

/// Not yet rounded to the type, which is no integer type. No sum overflows.
double real_value(const DataSpec& spec, Random random, const Element& element);

/// The same kind, as far as integers of up to `largest` can have it.
double integer_value(const DataSpec& spec, double largest, Random random, const Element& element);

}  // namespace gpudiag::matmul
