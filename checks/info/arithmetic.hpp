#pragma once

#include <span>

#include "lib/harness/context.hpp"

namespace gpudiag::info {

/// The side of the probe's matrices: large enough for cuBLAS to use tensor cores if it may.
inline constexpr std::size_t probe_side = 512;

/// A matrix of full mantissas, whose lower half is subnormal.
std::vector<float> probe_values(Random random);

/// What a matrix that was multiplied by the identity says about the arithmetic of `who`.
Result verify_probe(std::span<const float> given, std::span<const float> returned,
                    const std::string& who);

/// Runs that product as a user's program would: through cuBLAS, in its default mode.
Result probe_arithmetic(Context& context);

}  // namespace gpudiag::info
