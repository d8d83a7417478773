#pragma once

#include "lib/arrays/array.hpp"

namespace gpudiag {

/// Reads .npy, text or raw binary, whichever the file is. Throws an `Error` with `bad-input`.
Array parse_array(const std::string& name, const Bytes& file, const ReadHints& hints);

Array read_array(FileStore& files, const std::string& path, ReadHints hints = {});

}  // namespace gpudiag
