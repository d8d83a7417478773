#pragma once

#include "lib/record/result.hpp"
#include "lib/watch/python/journal.hpp"

namespace gpudiag::watch {

inline constexpr const char* deterministic_switch =
    "for equal bits in every run, call torch.use_deterministic_algorithms(True)";

Where where_of(const python::Place& place);

/// " at train.py:12, in layers.2.up, in step 8", or as much of that as is known.
std::string at(const python::Place& place);

/// Says how many calls were looked at without --thorough. Runs that are repeated skip their values.
void describe_samples(const python::Journal& journal, bool is_repeated, Result& result);

/// Says which operators were recomputed, which lose the most accuracy, and which were left out.
void describe_operators(const python::Journal& journal, Result& result);

}  // namespace gpudiag::watch
