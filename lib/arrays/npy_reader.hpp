#pragma once

#include "lib/arrays/array.hpp"

namespace gpudiag {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// Versions 1 to 3 of NumPy's format. Throws an `Error` with `bad-input`.
Array parse_npy(const std::string& name, const Bytes& file, const ReadHints& hints);

}  // namespace gpudiag
