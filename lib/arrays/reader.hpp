#pragma once

#include "lib/arrays/array.hpp"
#include "lib/arrays/members.hpp"

namespace gpudiag {

/// Reads the content in whichever format it has. Throws an `Error` with `bad-input`.
Array parse_array(const ArrayPath& path, const Bytes& file, const ReadHints& hints);

/// Whether the file states its type and shape, as text and raw binary do not.
bool describes_itself(FileStore& files, const std::string& path);

/// `path` is FILE or FILE:NAME.
Array read_array(FileStore& files, const std::string& path, const ReadHints& hints);

}  // namespace gpudiag
