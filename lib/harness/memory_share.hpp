#pragma once

#include <cstddef>

#include "lib/harness/context.hpp"

namespace gpudiag {

/// The --size of a check that takes as much of the device's memory as it may.
Parameter size_parameter();

/// What that comes to on this device, leaving at least `reserve` bytes for all else.
/// Throws an `Error` if it cannot be had.
std::size_t memory_to_use(Context& context, std::size_t reserve);

}  // namespace gpudiag
