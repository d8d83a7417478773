#pragma once

#include <span>

#include "lib/record/result.hpp"

/// The part of `selftest` for `run`, which watches gpudiag itself as it makes mistakes.
namespace gpudiag::selftest {

/// The results of `run` on that GPU: first with no mistake, and then with each as `injected`. It
/// stops at one that could not be judged.
std::vector<Result> watch_mistaken_programs(const DeviceId& gpu, const std::string& cuda_libs);

/// Does nothing, and returns false, unless these are the arguments of such a program.
bool run_as_mistaken_program(std::span<const std::string> arguments);

}  // namespace gpudiag::selftest
