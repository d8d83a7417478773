#pragma once

#include "lib/arrays/array.hpp"

namespace gpudiag {

/// Numbers with a row to a line, less any header and index column. Throws an `Error` with
/// `bad-input`.
Array read_table(const std::string& name, std::string_view text, const ReadHints& hints);

}  // namespace gpudiag
