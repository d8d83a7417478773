#pragma once

#include "kernels/sqrt_chain/chain.hpp"
#include "lib/harness/descriptor.hpp"

namespace gpudiag::sqrt_chain {

/// The work that the parameters ask for, with gpudiag's own launch.
Setup setup_of(const Params& params);

Footprint footprint(const Params& params, std::size_t threads);

}  // namespace gpudiag::sqrt_chain
