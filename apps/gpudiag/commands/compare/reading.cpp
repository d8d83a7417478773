#include "apps/gpudiag/commands/compare/reading.hpp"

#include <fmt/format.h>

#include "lib/base/text.hpp"
#include "lib/harness/user_files.hpp"

namespace gpudiag::compare {
namespace {

ReadHints hints_from(const Params& params) {
    ReadHints hints = with_given_type(params);
    if (params.given("shape")) {
        hints.shape = parse_shape(params.text("shape"));
        hints.columns = hints.shape.size() > 1 ? hints.shape.back() : 1;
    }
    return hints;
}

/// A file that says more about itself tells how to read the other.
Arrays read_pair(Context& context) {
    ReadHints hints = hints_from(context.params());
    const bool actual_leads =
        !describes_itself(context.files(), context.params().text("expected")) &&
        describes_itself(context.files(), context.params().text("actual"));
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
    return actual_leads ? Arrays{std::move(other), std::move(leader)}
                        : Arrays{std::move(leader), std::move(other)};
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

Arrays read_arrays(Context& context) {
    Arrays arrays = read_pair(context);
    if (context.params().given("exact")) {
        const Array& expected = arrays.expected;
        ReadHints hints{.is_complex = expected.is_complex,
                        .shape = expected.shape,
                        .columns = expected.shape.size() > 1 ? expected.shape.back() : 1};
        Array& exact = arrays.exact.emplace(read_parameter(context, "exact", hints));
        require_shape(exact, expected.shape, shown_name(expected.name) + " is");
        if (exact.is_complex != expected.is_complex) {
            refuse_file(exact.name, "only one of it and the other arrays is complex",
                        "save all in the same way");
        }
    }
    return arrays;
}

}  // namespace gpudiag::compare
