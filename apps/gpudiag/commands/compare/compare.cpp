#include "apps/gpudiag/commands/compare/compare.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "lib/arrays/npy_reader.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/user_files.hpp"
#include "lib/verify/difference_stats.hpp"
#include "lib/verify/user_result.hpp"

namespace gpudiag::compare {
namespace {

struct Pair {
    Array expected;
    Array actual;
};

ReadHints hints_from(const Params& params) {
    ReadHints hints = with_given_type(params);
    if (params.given("shape")) {
        hints.shape = parse_shape(params.text("shape"));
        hints.columns = hints.shape.size() > 1 ? hints.shape.back() : 1;
    }
    return hints;
}

/// A file that says more about itself tells how to read the other.
Pair read_pair(Context& context) {
    ReadHints hints = hints_from(context.params());
    const auto describes_itself = [&](const char* parameter) {
        return context.files().load(context.params().text(parameter)).view.starts_with(npy_magic);
    };
    const bool actual_leads = !describes_itself("expected") && describes_itself("actual");
    Array leader = read_parameter(context, actual_leads ? "actual" : "expected", hints);
    if (!hints.shape.empty()) {
        require_shape(leader, hints.shape, "--shape says");
    }
    hints.shape = leader.shape;
    hints.columns = leader.shape.size() > 1 ? leader.shape.back() : 1;
    Array other = read_parameter(context, actual_leads ? "expected" : "actual", hints);
    // Text has no third dimension, and a list has no second.
    if (other.is_text && other.size() == leader.size() && leader.shape.size() > 2 &&
        other.shape.back() == leader.shape.back()) {
        other.shape = leader.shape;
    } else if (leader.is_text && leader.size() == other.size() &&
               leader.size() == leader.shape.front()) {
        leader.shape = other.shape;
    }
    require_shape(other, leader.shape, shown_name(leader.name) + " is");
    if (leader.is_complex != other.is_complex) {
        refuse_file(other.name,
                    fmt::format("it is {}, and {} is not", other.is_complex ? "complex" : "real",
                                shown_name(leader.name)),
                    "save both in the same way");
    }
    return actual_leads ? Pair{std::move(other), std::move(leader)}
                        : Pair{std::move(leader), std::move(other)};
}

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

void add_alternatives(DiagnosisInput& observed, const Array& expected, Dtype type) {
    observed.exact_at = [&expected](std::size_t i) { return expected.at(i); };
    const auto add = [&](Cause cause, std::string name,
                         std::function<double(std::size_t)> value_at) {
        observed.alternatives.push_back(
            {.cause = cause, .name = std::move(name), .value_at = std::move(value_at)});
    };
    const std::size_t width = expected.is_complex ? 2 : 1;
    const auto conjugated = [](std::size_t i, double value) { return i % 2 == 1 ? -value : value; };
    // The last two axes, stored along one and read along the other.
    const auto transposed = [&expected, width](std::size_t down, std::size_t across) {
        return [=, &expected](std::size_t i) {
            const std::size_t within = i / width % (down * across);
            return expected.at(i +
                               ((((within % down) * across) + (within / down) - within) * width));
        };
    };
    if (const std::size_t axes = expected.shape.size(); axes > 1) {
        const std::size_t rows = expected.shape[axes - 2];
        const std::size_t cols = expected.shape.back();
        add(Cause::transposed, "the transposed array", transposed(rows, cols));
        add(Cause::transposed, "the transposed array", transposed(cols, rows));
        if (expected.is_complex) {
            add(Cause::transposed, "the conjugate transpose",
                [=](std::size_t i) { return conjugated(i, transposed(rows, cols)(i)); });
        }
    }
    if (expected.is_complex) {
        add(Cause::transposed, "the complex conjugate",
            [=, &expected](std::size_t i) { return conjugated(i, expected.at(i)); });
    }
    // Within a tolerance that the user accepts, a coarser type is no fault.
    if (observed.evidence->mismatches > 0) {
        add_coarser_types(observed, type, [&expected](Narrowing narrow, std::size_t i) {
            return narrow(expected.at(i));
        });
    }
}

/// Long sums, or TF32, leave errors like this; a slip in a program seldom does.
bool may_be_rounding(const DifferenceStats& found, double rms, Dtype type) {
    constexpr double evenly = 0.5;
    const double small = std::sqrt(format_of(type).unit_roundoff()) * 40;
    return found.evidence.non_finite == 0 && found.spread() >= evenly &&
           found.evidence.max_error <= std::min(small, 0.1) * rms;
}

}  // namespace

Dimensions parse_shape(std::string_view written) {
    std::string text(written);
    for (std::size_t at = text.find("×"); at != std::string::npos; at = text.find("×")) {
        text.replace(at, std::string_view("×").size(), ",");
    }
    std::ranges::replace(text, 'x', ',');
    Dimensions shape;
    for (const std::string_view extent : split(text, ',')) {
        shape.push_back(parse_count(extent));
    }
    return shape;
}

Result run(Context& context) {
    const auto [expected, actual] = read_pair(context);
    const Dtype type = coarser_of(actual.type, expected.type);

    context.adopt(context.params()
                      .with("shape", shape_text(actual.shape))
                      .with("dtype", type_name(type, actual.is_complex)));

    context.stage("comparing");
    const Tolerance tolerance = tolerance_for(context, expected, type);
    const DifferenceStats found =
        difference_stats(context.pool(), expected, actual, type, tolerance);
    DiagnosisInput observed = diagnosis_input_of(actual, found.evidence);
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
