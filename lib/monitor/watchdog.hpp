#pragma once

#include "lib/record/result.hpp"

namespace gpudiag {

/// What a launch of 2 s would mean on the card of a result with the metric `has_watchdog`.
inline const char* watchdog_sentence(const Result& result) {
    return result.metric("has_watchdog") == 1.0
               ? "This GPU has a display watchdog, which may reset the driver from there on."
               : "That would trip a display watchdog, which this GPU does not have.";
}

}  // namespace gpudiag
