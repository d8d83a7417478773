#pragma once

#include "lib/arrays/members.hpp"

namespace gpudiag {

/// An array in brackets, as NumPy or PyTorch prints it, among any words. Lists that follow each
/// other are its rows; one with words before it is another array, which has those for its name.
/// Returns nothing for text of another form. Throws an `Error` with `bad-input`.
std::optional<Array> read_printed(const ArrayPath& path, std::string_view text,
                                  const ReadHints& hints);

}  // namespace gpudiag
