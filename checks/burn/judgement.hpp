#pragma once

#include <span>

#include "checks/burn/stock.hpp"
#include "checks/core/context.hpp"
#include "checks/core/trial.hpp"

namespace gpudiag::burn {

/// A product on the host, with what it is held to.
template <class Out>
struct Exhibit {
    const Stock* stock = nullptr;
    Deal deal;
    std::span<const Out> actual;
    /// For reals, the verified product whose bits it must have. Without one, the rounding bound.
    std::span<const Out> standard;

    [[nodiscard]] Expectation expected_at(std::size_t index) const;
    [[nodiscard]] Evidence examine(ThreadPool& pool) const;

    /// The failure of a product that the device or `examine` has found wrong.
    [[nodiscard]] Result explain(Context& context, Rerun rerun) const;
};

/// The failure of a device that compared fewer values, or more, than it was asked to.
Result miscounted(const Size& size, std::size_t products, const Tally& tally);

}  // namespace gpudiag::burn
