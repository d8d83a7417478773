#pragma once

#include "lib/arrays/members.hpp"

namespace gpudiag {

/// Lines such as `c[3] = 1.5`, `c[1][2] = 1.5` or `C(1,2): 1.5`, in any order. Each name is an
/// array. Returns nothing for text of another form. Throws an `Error` with `bad-input`.
std::optional<Array> read_indexed(const ArrayPath& path, std::string_view text,
                                  const ReadHints& hints);

}  // namespace gpudiag
