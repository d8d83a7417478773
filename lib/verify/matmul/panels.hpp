#pragma once

#include <vector>

#include "kernels/matmul/product.hpp"
#include "lib/base/random.hpp"

namespace gpudiag::matmul {

/// A rectangle of C, with the rows of all batches counted one after another.
struct Panel {
    Range rows;
    Range cols;

    [[nodiscard]] std::size_t size() const { return rows.size() * cols.size(); }
};

/// The most values in a panel, which bounds the memory that references take.
inline constexpr std::size_t panel_values = std::size_t{1} << 24U;

/// Panels that cover C, in the order of its indexes.
std::vector<Panel> all_panels(const Shape& shape);

/// A few small panels at random places, the first and last corner among them.
std::vector<Panel> sample_panels(const Shape& shape, Random random);

/// About how long the references for all panels take.
Seconds full_reference_time(const Shape& shape, Dtype type, std::size_t threads);

struct ReferenceParts {
    bool magnitudes = false;
    bool replay = false;
    bool plain_loop = false;
    /// The operands are those of `make_integers`, so V holds `replay_depth` terms' sum exactly.
    bool small_integers = false;
};

/// The CPU's answers for one panel, row-major. What was not wanted is empty.
template <class V>
struct PanelReference {
    Panel panel;
    HostArray<double> exact;      ///< In fp64, by OpenBLAS.
    HostArray<double> magnitude;  ///< At least Σ|a||b|.
    HostArray<V> replayed;        ///< What our kernel must give, to the bit.
    double plain_loop_error = 0;  ///< How far a plain loop in V gets from `exact`, where tried.
};

template <class V>
PanelReference<V> make_panel_reference(ThreadPool& pool, const Operands<V>& operands,
                                       const Panel& panel, ReferenceParts wanted);

}  // namespace gpudiag::matmul
