#pragma once

#include <span>
#include <string_view>

#include "apps/gpudiag/commands/invocation.hpp"
#include "lib/record/result.hpp"

namespace gpudiag {

/// One line on standard error.
void print_error(std::string_view message);

/// To standard output. Returns whether all of it was written.
bool print(std::string_view text);

/// Writes the record wherever the command line wants it, and returns whether all of that worked.
/// `sampled` is the results with their samples, which a record lacks.
bool deliver(const Record& record, std::span<const Result> sampled, const Invocation& invocation);

}  // namespace gpudiag
