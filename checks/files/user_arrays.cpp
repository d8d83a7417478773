#include "checks/files/user_arrays.hpp"

#include <fmt/format.h>

#include <set>

#include "checks/diagnosis/diagnosis.hpp"
#include "checks/diagnosis/signatures.hpp"
#include "kernels/base/text.hpp"

namespace gpudiag {
namespace {

Dimensions squeezed(Dimensions shape) {
    std::erase(shape, 1);
    return shape;
}

/// If the printing has made most values look alike that are not.
std::optional<Finding> too_few_digits(const Array& actual,
                                      const std::function<double(std::size_t)>& exact_at) {
    if (!actual.is_text) {
        return std::nullopt;
    }
    std::set<double> printed;
    std::set<double> exact;
    for (const std::size_t i : signature::probes_in({0, actual.values()}, 1024)) {
        if (std::isfinite(actual.at(i)) && std::isfinite(exact_at(i)) &&
            actual.print_error(actual.at(i)) > 0) {
            printed.insert(actual.at(i));
            exact.insert(exact_at(i));
        }
    }
    if (2 * printed.size() >= exact.size()) {
        return std::nullopt;
    }
    return Finding{
        .cause = Cause::too_few_digits,
        .suspect = Suspect::input,
        .evidence = fmt::format("{} has too few digits to tell most values apart: {} that differ "
                                "were printed as only {}. A small error would not show.",
                                shown_name(actual.name), count_of(exact.size(), "value"),
                                count_of(printed.size(), "number")),
        .advice = "print with %.9g for float or %.17g for double, or save a .npy file"};
}

}  // namespace

Parameter order_parameter() {
    return choice_parameter("order", {"row", "column", "C", "F"},
                            "How raw binary files store a matrix: by rows (C) or by columns (F)");
}

Source source_of(const Params& params, const std::string& input, const std::string& result) {
    if (params.given(result)) {
        return Source::result_files;
    }
    return params.given(input) ? Source::input_files : Source::seed;
}

ReadHints with_given_type(const Params& params, ReadHints hints) {
    if (params.given("dtype")) {
        const std::string name = params.text("dtype");
        hints.is_complex = name.starts_with("complex");
        const Dtype half = name == "complex64" ? Dtype::fp32 : Dtype::fp64;
        hints.type = hints.is_complex ? half : from_name<Dtype>(name);
    }
    return hints;
}

std::string type_name(Dtype type, bool is_complex) {
    if (is_complex) {
        return type == Dtype::fp64 ? "complex128" : "complex64";
    }
    return std::string(name_of(type));
}

Array read_parameter(Context& context, const std::string& parameter, ReadHints hints) {
    const std::string path = context.params().text(parameter);
    context.stage("reading " + shown_name(path));
    if (context.params().given("order")) {
        const std::string order = context.params().text("order");
        hints.column_major = order == "column" || order == "F";
    }
    return read_array(context.files(), path, std::move(hints));
}

void require_real(const Array& array) {
    if (array.is_complex) {
        refuse_file(array.name, "it holds complex numbers, and this check takes real ones",
                    "save the real part");
    }
}

void require_finite(const Array& array) {
    for (std::size_t i = 0; i < array.values(); ++i) {
        if (!std::isfinite(array.at(i))) {
            const std::size_t element = array.is_complex ? i / 2 : i;
            refuse_file(
                array.name,
                fmt::format("it holds {} in row {}, column {}, counting from 0", array.at(i),
                            element / array.shape.back(), element % array.shape.back()),
                "find where that came from: no solver can give a right answer for it");
        }
    }
}

void require_shape(Array& array, const Dimensions& shape, const std::string& why) {
    Dimensions own = squeezed(array.shape);
    if (own != squeezed(shape)) {
        std::ranges::reverse(own);
        refuse_file(
            array.name,
            fmt::format("it is {}, where {} {}", shape_text(array.shape), why, shape_text(shape)),
            own == squeezed(shape) ? "save its transpose: rows and columns have changed places"
                                   : "check that the files belong together");
    }
    array.shape = shape;
}

void require_matrix(Array& array) {
    if (array.shape.size() == 1) {
        array.shape.push_back(1);
    }
    if (array.shape.size() != 2) {
        refuse_file(array.name,
                    fmt::format("it is {}, which is no matrix", shape_text(array.shape)),
                    "save one matrix");
    }
}

Params with_size(const Params& params, const std::string& name, std::size_t size,
                 const Array& from) {
    if (params.given(name) && params.count(name) != size) {
        refuse_file(from.name,
                    fmt::format("it is {}, which does not go with --{} {}", shape_text(from.shape),
                                name, params.count(name)),
                    "leave out --" + name);
    }
    try {
        return params.with(name, std::to_string(size));
    } catch (const UsageError& error) {
        refuse_file(from.name,
                    fmt::format("it is {}, which is past the limit of {}", shape_text(from.shape),
                                error.what()),
                    "use a smaller array");
    }
}

std::size_t given_size(const Params& params, const std::string& name) {
    return params.given(name) ? params.count(name) : 0;
}

Dtype working_type(const Array& array) {
    return array.type == Dtype::fp64 ? Dtype::fp64 : Dtype::fp32;
}

Evidence compare_array(ThreadPool& pool, const Array& actual,
                       const std::function<Expectation(std::size_t)>& expect,
                       const std::function<double(std::size_t)>& input_at) {
    const auto widened = [&](std::size_t i) {
        Expectation expected = expect(i);
        expected.allowed += actual.print_error(actual.at(i));
        return expected;
    };
    return gather(
        pool, actual.type, actual.values(), light_work_step / 16,
        [&](Range range, Evidence& evidence) {
            const auto reject = [&](std::size_t i, Expectation expected) {
                evidence.add({.index = i,
                              .expected = expected,
                              .actual_bits = actual.bits_at(i),
                              .input = input_at ? std::optional(input_at(i)) : std::nullopt});
            };
            examine_values(
                range, [&](std::size_t i) { return actual.at(i); }, widened, reject, evidence);
        });
}

std::vector<std::size_t> element_bytes(const Array& array) {
    const std::size_t parts = array.is_complex ? 2 : 1;
    if (array.is_text) {
        return {4 * parts, 8 * parts};
    }
    return {format_of(array.type).bytes * parts};
}

Clues clues_from(const Array& actual, const Evidence& evidence) {
    Dimensions shape = actual.shape;
    if (shape.size() == 2 && shape.back() == 1) {
        shape.pop_back();
    }
    if (actual.is_complex) {
        shape.push_back(2);
    }
    return {.evidence = &evidence,
            .shape = std::move(shape),
            .actual_bits_at = [&actual](std::size_t i) { return actual.bits_at(i); },
            .element_bytes = element_bytes(actual),
            .from_file = true};
}

Result verdict_on(const Array& actual, const Clues& clues, const std::string& bound) {
    const Evidence& evidence = *clues.evidence;
    Result result{
        .verdict = Verdict::pass, .compared = evidence.compared, .findings = diagnose(clues)};
    result.measure("max_error", evidence.max_error);
    result.measure("share_of_bound", evidence.max_share_of_allowed);
    const std::string values = count_of(evidence.compared, "value");
    if (evidence.mismatches > 0) {
        report_failure(result, clues);
    } else if (!result.findings.empty()) {
        result.verdict = Verdict::fail;
        result.summary = fmt::format("the {} are within {}, but were computed with too few digits",
                                     values, bound);
    } else if (evidence.max_error == 0) {
        result.summary = fmt::format("{} exactly right", values);
    } else {
        result.summary = fmt::format("{} right, using {} of {}", values,
                                     percent(evidence.max_share_of_allowed), bound);
        if (auto finding = too_few_digits(actual, clues.exact_at)) {
            result.findings.push_back(*std::move(finding));
        }
        result.findings.push_back(
            {.cause = Cause::rounding,
             .suspect = Suspect::numerics,
             .evidence = fmt::format("The values differ by up to {}, and that is rounding.",
                                     brief(evidence.max_error)),
             .advice = "compare with a tolerance, not with =="});
    }
    add_notes(result, actual);
    return result;
}

void add_notes(Result& result, const Array& array) {
    for (const std::string& text : array.notes) {
        result.details.push_back(note(text));
    }
}

}  // namespace gpudiag
