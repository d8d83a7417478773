#pragma once

#include <cstdio>
#include <string>

#include "checks/core/redaction.hpp"
#include "kernels/base/progress.hpp"

namespace gpudiag {

/// The distribution, kernel, CPU and host's name, and those variables of a fixed list that are set.
Environment describe_system();

/// Unsets the variables that change cuBLAS's arithmetic behind a program's back.
void clear_arithmetic_overrides();

bool has_arithmetic_overrides();

/// Whether a key of `describe_system` is one of those.
bool is_arithmetic_override(const std::string& name);

Identity own_identity();

bool is_terminal(std::FILE* stream);

/// 2026-12-25T10:00:00Z
std::string time_now();

}  // namespace gpudiag
