#pragma once

#include <functional>
#include <optional>

#include "lib/verify/slips/array_pair.hpp"

/// A slip is named only if undoing it leaves rounding, and chance would not have done as well.
namespace gpudiag::slips {

/// Evidence is counted in bits: b bits are a coincidence of one in 2^b. Some dozens of slips are
/// tried on each array, so 12 bits for each keep the chance of any wrong name under 1%.
inline constexpr double convincing_bits = 12;

/// What is left of one value's error once the slip is undone.
struct Residual {
    double left = 0;
    double allowed = 0;
    double spacing = 0;      ///< Of the numbers there. A closer fit than that says no more.
    bool is_telling = true;  ///< False where nearly any rule would fit, as at a zero.

    [[nodiscard]] bool fits() const { return left <= allowed; }
};

/// The residual of `value` against `target`, with room for one more rounding to `format`.
Residual residual_of(double value, Expectation target, const NumberFormat& format);

/// Both give nothing for a place about which the slip says nothing, such as padding.
using Undo = std::function<std::optional<Residual>(const ValuePair&)>;
using Prediction = std::function<std::optional<Expectation>(const ValuePair&)>;

struct Demands {
    double bits = convincing_bits;
    double fitted_values = 0;  ///< So many values were spent on fitting, and prove nothing.
    double coverage = 0.25;    ///< The least share of the wrong values that it must speak of.
};

struct Support {
    double bits_per_value = 0;
    double median_residual = 0;
    bool has_exceptions = false;
};

/// Nothing unless the slip explains the wrong values and leaves the right ones right. A false
/// hypothesis is dropped after a few values, so thousands can be tried.
std::optional<Support> support_for(const ArrayPair& pair, const Undo& undo,
                                   const Demands& demands = {});
std::optional<Support> support_for(const ArrayPair& pair, const Prediction& predict,
                                   const Demands& demands = {});

/// The same for the hypothesis that place i holds what belongs at `source_of(i)`. An index past the
/// end stands for a place that may hold anything.
std::optional<Support> support_for_move(const ArrayPair& pair,
                                        const std::function<std::size_t(std::size_t)>& source_of,
                                        const Demands& demands = {});

/// The demands on hypothesis number `tried` of a search. The chances 1/tried² have a finite sum.
inline Demands after_trying(std::size_t tried) {
    return {.bits = convincing_bits + (2 * std::log2(static_cast<double>(tried)))};
}

/// The best supported of some candidates. Smooth data fits the neighbours of the true one too.
template <class Candidate>
class BestCandidate {
public:
    void offer(const Candidate& candidate, const std::optional<Support>& support) {
        // Candidates come simplest first, and a later one must be clearly better.
        constexpr double margin_bits = 0.25;
        if (support && (!best_ || support->bits_per_value > bits_ + margin_bits)) {
            best_ = candidate;
            bits_ = support->bits_per_value;
        }
        supported_ += support ? 1 : 0;
    }

    /// Periodic data fits without end, and a fit costs a thousand times what a miss does.
    [[nodiscard]] bool has_enough() const { return supported_ >= 64; }
    [[nodiscard]] const std::optional<Candidate>& best() const { return best_; }

private:
    std::optional<Candidate> best_;
    double bits_ = 0;
    std::size_t supported_ = 0;
};

}  // namespace gpudiag::slips
