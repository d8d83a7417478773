#pragma once

#include "lib/arrays/array.hpp"

namespace gpudiag {

/// A table of numbers in UTF-8 or ASCII. Its type is the hinted one, or else the narrowest of
/// int64, fp32 and fp64 that the digits fit. Throws an `Error` with `bad-input`.
Array parse_text(const std::string& name, std::string_view text, const ReadHints& hints);

}  // namespace gpudiag
