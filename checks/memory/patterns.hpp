#pragma once

#include <string_view>
#include <vector>

#include "kernels/memory/sweep.hpp"
#include "lib/base/random.hpp"

namespace gpudiag::memory {

/// Sweeps that belong together: the first writes, and the last checks.
struct PatternTest {
    std::string_view name;
    std::vector<Sweep> sweeps;
    bool holds = false;  ///< There is a pause before its last sweep.
};

/// The 64 sweeps of one pass. Each pattern is followed by its inverse, so every bit holds both
/// values.
std::vector<PatternTest> tests_of_pass(std::size_t pass, Random random);

}  // namespace gpudiag::memory
