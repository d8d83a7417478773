#pragma once

#include "checks/burn/logbook.hpp"
#include "checks/burn/stock.hpp"

namespace gpudiag::burn {

/// One type's share of a burn.
struct Turn {
    Stocks stocks;
    Random random;  ///< For its deals.
    Seconds end{};  ///< By the logbook's clock. There is at least one round of load.
};

/// Throws an `Error` of the cause `unsupported` if the card lacks the type.
void take_turn(Context& context, Arena& arena, Logbook& logbook, const Turn& turn);

}  // namespace gpudiag::burn
