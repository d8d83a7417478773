#pragma once

#include "lib/arrays/members.hpp"

namespace gpudiag {

/// Numbers in UTF-8 or ASCII: a table, a printed array, or lines such as `c[3] = 1.5`. Throws an
/// `Error` with `bad-input`.
Array parse_text(const ArrayPath& path, std::string_view text, const ReadHints& hints);

}  // namespace gpudiag
