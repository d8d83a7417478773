#pragma once

#include <array>

#include "lib/base/names.hpp"
#include "lib/base/random.hpp"

namespace gpudiag::sqrt_chain {

enum class Data : std::uint8_t { index, random, special };
inline constexpr auto data_names = name_list("index", "random", "special");
constexpr Names names_of(Data /*tag*/) { return data_names; }

/// `random` is any positive normal number. `special` starts with the edges of the format, and goes
/// on with subnormals, negatives and NaNs among normal numbers. T is float or double.
template <class T>
T input_at(Data data, Random random, std::size_t index);

}  // namespace gpudiag::sqrt_chain
