#pragma once

#include <algorithm>
#include <bit>
#include <span>

#include "kernels/base/poison.hpp"
#include "kernels/base/thread_pool.hpp"
#include "kernels/burn/deal.hpp"

/// The CPU control's part in place of the kernels.
namespace gpudiag::burn {

inline void deal_on_cpu(ThreadPool& pool, const Dealing& dealing) {
    pool.for_each(2 * dealing.side, [&](std::size_t line) { dealing.write(line, 0, 1); });
}

template <class Out>
void audit_on_cpu(const Audit<Out>& audit) {
    const std::span c(audit.c, audit.side * audit.side);
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < c.size(); ++i) {
        const Out expected = audit.deal.kind == Kind::reals
                                 ? audit.answers[i]
                                 : audit.exact_at(i / audit.side, i % audit.side);
        wrong += c[i] == expected ? 0 : 1;
    }
    Tally& tally = *audit.tally;
    tally.compared += c.size();
    tally.wrong_values += wrong;
    if (wrong > 0 && tally.wrong_products++ == 0) {
        tally.first_wrong = audit.number;
        std::ranges::copy(c, audit.kept);
    }
    std::ranges::fill(c, std::bit_cast<Out>(static_cast<BitsOf<Out>>(poison_bits(sizeof(Out)))));
}

}  // namespace gpudiag::burn
