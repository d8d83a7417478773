#pragma once

#include <span>
#include <vector>

#include "kernels/runtime/observation.hpp"
#include "kernels/sm_sweep/units.hpp"
#include "lib/base/thread_pool.hpp"
#include "lib/verify/evidence.hpp"

namespace gpudiag::sm_sweep {

using Answers = Observation<std::int32_t>;

/// Holds every block's plane to the bits of `expected`.
Evidence against_answers(ThreadPool& pool, const Answers& observed, std::span<const Word> expected);

/// Approximate functions have no one right answer, but all SMs of a card give the same. So each
/// value must be what most blocks say, if that is within its bound; and otherwise the true one.
Evidence against_consensus(ThreadPool& pool, const Answers& observed,
                           std::span<const Word> operands);

}  // namespace gpudiag::sm_sweep
