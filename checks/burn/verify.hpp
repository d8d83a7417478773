#pragma once

#include <span>

#include "checks/burn/operand_pool.hpp"
#include "lib/harness/context.hpp"
#include "lib/harness/repeated_run.hpp"

namespace gpudiag::burn {

/// A product on the host, with what it is held to.
template <class Out>
struct HostProduct {
    const OperandPool* operand_pool = nullptr;
    OperandLayout layout;
    std::span<const Out> actual;
    Answers<Out> answers;

    [[nodiscard]] Out expected_at(std::size_t index) const;
    [[nodiscard]] Evidence compare(ThreadPool& pool) const;

    /// The failure of a product that the device or `compare` has found wrong.
    [[nodiscard]] Result explain(Context& context, Rerun rerun) const;
};

/// The failure of a device that compared fewer values, or more, than it was asked to.
Result miscounted(const ProductSize& size, std::size_t products, const Counters& counters);

}  // namespace gpudiag::burn
