#pragma once

#include <cstddef>
#include <span>

#include "lib/harness/context.hpp"

namespace gpudiag::memory {

inline constexpr std::size_t longest_copy = std::size_t{64} << 20U;

/// Sends bytes to `memory` on the device and back, at odd sizes and offsets, pageable and pinned,
/// and compares them on the host. Adds the rates to the result; or makes it a `fail`, and returns
/// false.
bool test_copies(Context& context, std::span<std::byte> memory, Result& result);

}  // namespace gpudiag::memory
