#pragma once

#include "lib/replay/footprint.hpp"
#include "lib/watch/observed.hpp"

namespace gpudiag::watch {

/// Nothing for a launch that was not replayed.
using FindFootprint = std::function<std::optional<replay::Footprint>(const LaunchPtr&)>;

/// From a launch's arguments, the rules for streams can only guess which bytes it touches. This
/// puts what replay saw in the place of that guess.
void settle_stream_order(Observed& observed, const FindFootprint& find);

}  // namespace gpudiag::watch
