#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "checks/core/random.hpp"
#include "checks/diagnosis/signatures.hpp"
#include "kernels/base/text.hpp"

namespace gpudiag::signature {
namespace {

/// A value votes for an alternative if it is this many times closer to it than to the truth.
/// Where the truth holds, that happens by chance to at most about one value in five.
constexpr double closer_by = 4;

/// Three quarters of at least this many votes do not come by chance.
constexpr std::size_t fewest_votes = 8;

struct Probe {
    std::size_t index;
    double actual;
    double exact;
};

bool wins_the_vote(const Alternative& alternative, const std::vector<Probe>& probes,
                   bool any_wrong) {
    std::size_t votes = 0;
    std::size_t in_favour = 0;
    for (const auto& [index, actual, exact] : probes) {
        const double rival = alternative.value_at(index);
        if (std::isfinite(exact) && rival != exact) {
            ++votes;
            in_favour += closer_by * std::fabs(actual - rival) < std::fabs(actual - exact) ? 1 : 0;
        }
    }
    // A tiny output that is known to be wrong may be explained by fewer, if they all agree.
    const bool enough = votes >= fewest_votes || (any_wrong && votes >= 2 && in_favour == votes);
    return enough && in_favour * 4 >= votes * 3;
}

Finding explain(Cause cause, const std::vector<std::string>& names) {
    const std::string fitting = list_of(names, "or");
    if (cause == Cause::reduced_precision) {
        return {
            .cause = cause,
            .suspect = Suspect::numerics,
            .evidence = fmt::format("The values fit operands rounded to {} far better than they "
                                    "fit the true ones: the arithmetic had fewer digits than its "
                                    "type.",
                                    fitting),
            .advice =
                "look for TF32 or mixed precision: cublasSetMathMode, "
                "NVIDIA_TF32_OVERRIDE, allow_tf32 or autocast in PyTorch"};
    }
    if (cause == Cause::cancellation) {
        return {.cause = cause,
                .suspect = Suspect::numerics,
                .evidence = fmt::format("The values fit {}, in which nearly equal numbers cancel.",
                                        fitting),
                .advice = "subtract first and square afterwards, or centre the data on zero"};
    }
    return {
        .cause = cause,
        .suspect = Suspect::program,
        .evidence = fmt::format("The values are right for {}.", fitting),
        .advice =
            "C and NumPy store matrices by rows; cuBLAS, cuSOLVER, Fortran and MATLAB by columns"};
}

}  // namespace

std::vector<std::size_t> probes_in(Range range, std::size_t most) {
    const std::size_t count = std::min(range.size(), most);
    std::vector<std::size_t> indexes(count);
    for (std::size_t i = 0; i < count; ++i) {
        const std::size_t begin = i * range.size() / count;
        const std::size_t end = (i + 1) * range.size() / count;
        indexes[i] = range.begin + begin + Random(0).below(i, end - begin);
    }
    return indexes;
}

std::optional<Finding> fits(const Clues& clues, Cause cause) {
    const bool any_wrong = clues.evidence->mismatches > 0;
    std::vector<Probe> probes;
    const auto holds = [&](const Alternative& alternative) {
        if (alternative.explains) {
            return any_wrong && alternative.explains();
        }
        if (probes.empty()) {
            for (const std::size_t i : probes_in({0, clues.size()}, clues.probes)) {
                probes.push_back(
                    {i, decode(clues.evidence->type, clues.actual_bits_at(i)), clues.exact_at(i)});
            }
        }
        return wins_the_vote(alternative, probes, any_wrong);
    };
    std::vector<std::string> names;
    for (const Alternative& alternative : clues.alternatives) {
        if (alternative.cause == cause &&
            std::ranges::find(names, alternative.name) == names.end() && holds(alternative)) {
            names.push_back(alternative.name);
        }
    }
    return names.empty() ? std::nullopt : std::optional(explain(cause, names));
}

std::optional<Finding> ends_in_coarser_type(const Clues& clues) {
    const Evidence& evidence = *clues.evidence;
    double largest = 0;
    for (const WrongValue& wrong : evidence.first) {
        largest = std::max(largest, std::fabs(wrong.expected.value));
    }
    for (const Dtype coarser : {Dtype::bf16, Dtype::fp16, Dtype::tf32, Dtype::fp32}) {
        const Shorten shorten{coarser};
        std::set<double> telling;
        bool all_are_short = true;
        for (const WrongValue& wrong : evidence.first) {
            const double actual = decode(evidence.type, wrong.actual_bits);
            all_are_short = all_are_short && shorten(actual) == actual;
            if (std::isfinite(actual) && shorten(wrong.expected.value) != wrong.expected.value) {
                telling.insert(actual);
            }
        }
        const NumberFormat format = format_of(coarser);
        if (format.fraction_bits < format_of(evidence.type).fraction_bits && all_are_short &&
            telling.size() >= fewest_votes &&
            evidence.max_error <= std::sqrt(format.unit_roundoff()) * largest) {
            return Finding{
                .cause = Cause::reduced_precision,
                .suspect = Suspect::numerics,
                .evidence = fmt::format("The wrong values are close, and each is exactly a number "
                                        "of {0}: they were computed or kept in {0} on the way.",
                                        name_of(coarser)),
                .advice =
                    "look for a narrower variable, buffer or function, such as sqrtf for sqrt"};
        }
    }
    return std::nullopt;
}

std::optional<Finding> flush_to_zero(const Clues& clues) {
    const Evidence& evidence = *clues.evidence;
    if (evidence.flushed != evidence.mismatches) {
        return std::nullopt;
    }
    return Finding{
        .cause = Cause::flush_to_zero,
        .suspect = Suspect::numerics,
        .evidence = fmt::format("The only change is that numbers below {} (subnormals) "
                                "became zero, in {}.",
                                brief(format_of(evidence.type).smallest_normal()),
                                count_of(evidence.flushed, "place")),
        .advice = "compile with neither --use_fast_math nor -ftz=true, if such numbers matter"};
}

std::optional<Finding> non_finite(const Clues& clues) {
    const std::size_t count = clues.evidence->non_finite;
    if (count == 0) {
        return std::nullopt;
    }
    // Our own inputs cannot overflow, so there the numerics are not to blame.
    return Finding{
        .cause = Cause::non_finite,
        .suspect = clues.from_file ? Suspect::numerics : Suspect::unknown,
        .evidence = fmt::format("NaN or infinity stands in {} where the answer is a number.",
                                count_of(count, "place")),
        .advice = clues.from_file
                      ? "look for overflow, 0/0, the root of a negative number, or memory "
                        "that was read before it was written"
                      : "run again with --repeat 100, and on another GPU if there is one"};
}

}  // namespace gpudiag::signature
