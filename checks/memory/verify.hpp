#pragma once

#include <span>
#include <string_view>

#include "kernels/memory/region.hpp"
#include "lib/record/result.hpp"

namespace gpudiag::memory {

/// How many of the wrong words are read a second time, and shown.
inline constexpr std::size_t words_read_again = 16;

/// Makes the result a `fail` for a sweep with wrong words. `again` is a second read of the first of
/// them.
void report_wrong_words(Result& result, std::string_view test, const SweepResult& outcome,
                        std::span<const Word> again);

/// The same for a sweep that did not get through its `tiles`.
void report_short_sweep(Result& result, const SweepResult& outcome, std::size_t tiles);

}  // namespace gpudiag::memory
