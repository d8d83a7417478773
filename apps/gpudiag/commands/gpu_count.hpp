#pragma once

#include <cstddef>

#include "lib/record/result.hpp"

namespace gpudiag {

/// Adds a `fail` to the record if CUDA saw fewer GPUs than expected. In a run on CPU back ends
/// alone, its `devices` stand in for them.
void expect_gpus(std::size_t expected, std::size_t devices, Record& record);

/// For `--device all`, of which so many `devices` were run: says so if that is not all there are.
void report_unchecked_gpus(std::size_t devices, Record& record);

}  // namespace gpudiag
