#pragma once

#include <cuda_runtime_api.h>

#include <string_view>

#include "kernels/runtime/device_facts.hpp"
#include "kernels/runtime/source_place.hpp"
#include "lib/base/error.hpp"

namespace gpudiag {

/// Throws an `Error` that gives the call, its place and what the status means.
void check(cudaError_t status, std::string_view call, SourcePlace where = SourcePlace::current());

/// To follow every `<<<…>>>`, which returns no status of its own.
void check_launch(std::string_view kernel, LaunchShape shape,
                  SourcePlace where = SourcePlace::current());

/// What it means that a library's call failed without saying why. `advice` is for a real fault.
Problem unexplained_failure(std::string_view library, std::string_view call, std::string advice);

}  // namespace gpudiag
