#pragma once

#include "lib/arrays/members.hpp"

namespace gpudiag {

/// The format has no magic number: it starts with the length of a JSON object, and that object.
bool is_safetensors(std::string_view content);

/// The tensor is read in place. Throws an `Error` with `bad-input`.
Array parse_safetensors(const ArrayPath& path, const Bytes& file);

}  // namespace gpudiag
