#include "apps/gpudiag/commands/compare/compare.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "apps/gpudiag/commands/compare/alternatives.hpp"
#include "apps/gpudiag/commands/compare/reading.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/user_files.hpp"
#include "lib/verify/difference_stats.hpp"
#include "lib/verify/user_result.hpp"

namespace gpudiag::compare {
namespace {

Tolerance tolerance_for(Context& context, const Array& expected, Dtype type) {
    const Params& params = context.params();
    if (!params.given("rtol") && !params.given("atol") && !params.given("ulp")) {
        return default_tolerance(type, rms_of(context.pool(), expected));
    }
    return {.relative = params.given("rtol") ? params.real("rtol") : 0,
            .absolute = params.given("atol") ? params.real("atol") : 0,
            .ulps = static_cast<double>(given_size(params, "ulp"))};
}

std::string tolerance_text(const Tolerance& tolerance) {
    std::vector<std::string> parts;
    if (tolerance.relative > 0) {
        parts.push_back(brief(tolerance.relative) + " × |expected|");
    }
    if (tolerance.absolute > 0) {
        parts.push_back(brief(tolerance.absolute));
    }
    if (tolerance.ulps > 0) {
        parts.push_back(fmt::format("{} ULP", tolerance.ulps));
    }
    return parts.empty() ? "tolerance: none"
                         : fmt::format("tolerance: {}", fmt::join(parts, " + "));
}

/// Long sums, or TF32, leave errors like this; a slip in a program seldom does.
bool may_be_rounding(const DifferenceStats& found, double rms, Dtype type) {
    constexpr double evenly = 0.5;
    const double small = std::sqrt(format_of(type).unit_roundoff()) * 40;
    return found.evidence.non_finite == 0 && found.spread() >= evenly &&
           found.evidence.max_error <= std::min(small, 0.1) * rms;
}

}  // namespace

Result run(Context& context) {
    const Arrays arrays = read_arrays(context);
    const Array& expected = arrays.expected;
    const Array& actual = arrays.actual;
    const Dtype type = coarser_of(actual.type, expected.type);

    context.adopt(context.params()
                      .with("shape", shape_text(actual.shape))
                      .with("dtype", type_name(type, actual.is_complex)));

    context.stage("comparing");
    const Tolerance tolerance = tolerance_for(context, expected, type);
    const DifferenceStats found =
        difference_stats(context.pool(), expected, actual, type, tolerance);
    DiagnosisInput observed = diagnosis_input_of(actual, found.evidence);
    observed.expectation_at = [&](std::size_t i) {
        const double value = expected.at(i);
        const double printed = expected.print_error(value) + actual.print_error(actual.at(i));
        return Expectation{value, tolerance.at(value, format_of(type).spacing_at(value)) + printed};
    };
    observed.expected_array = &expected;
    observed.pool = &context.pool();
    add_alternatives(observed, expected, type);
    Result result = verdict_on(actual, observed, "the tolerance");
    if (result.has_finding(Cause::unknown) &&
        may_be_rounding(found, rms_of(context.pool(), expected), type)) {
        result.findings = {
            {.cause = Cause::rounding,
             .suspect = Suspect::unknown,
             .evidence = fmt::format("The differences are small, up to {}, and lie all over the "
                                     "array. That is possibly rounding, in longer sums or with "
                                     "fewer digits than the tolerance is for.",
                                     brief(found.evidence.max_error)),
             .advice = "if this is a product, gpudiag matmul --a A --b B --result C judges it by a "
                       "proven bound"}};
    }
    if (!result.metric("max_ulp")) {
        result.measure("max_ulp", found.max_ulp);
    }
    result.measure("rtol", tolerance.relative);
    result.measure("atol", tolerance.absolute);
    result.details.push_back(note(tolerance_text(tolerance)));
    if (found.evidence.max_error > 0 || found.evidence.mismatches > 0) {
        result.details.push_back(
            {.title = "Errors, in units in the last place (ULPs)", .content = found.ulps});
        result.details.push_back(
            {.title = "Where they lie", .content = found.map, .verbose = result.is_right()});
    }
    return result;
}

}  // namespace gpudiag::compare
