#include "checks/diagnosis/diagnosis.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "checks/diagnosis/signatures.hpp"
#include "kernels/base/text.hpp"

namespace gpudiag {
namespace {

constexpr std::size_t examples_shown = 3;

Finding unknown(const Clues& clues) {
    const Evidence& evidence = *clues.evidence;
    return {
        .evidence = fmt::format("{} of the values are wrong, by up to {}, in no pattern that "
                                "gpudiag knows.{}",
                                percent(static_cast<double>(evidence.mismatches) /
                                        static_cast<double>(evidence.compared)),
                                brief(evidence.max_error),
                                clues.rerun == Rerun::same ? " A second run gave the same." : ""),
        .advice = clues.from_file
                      ? "run your program under compute-sanitizer, and on an input small enough "
                        "to check by hand"
                      : "run the same command on another GPU, and with --device cpu"};
}

std::string index_text(const Clues& clues, std::size_t index) {
    std::vector<std::size_t> place(clues.shape.size());
    index += clues.part.first;
    for (std::size_t axis = place.size() - 1; axis > 0; index /= clues.shape[axis--]) {
        place[axis] = index % clues.shape[axis];
    }
    place.front() = index;
    if (clues.column_major) {
        std::swap(place.at(0), place.at(1));
    }
    return fmt::format("[{}]", fmt::join(place, ", "));
}

std::string value_text(Dtype type, std::uint64_t bits) {
    const std::size_t bytes = format_of(type).bytes;
    const double value = decode(type, bits);
    const bool as_float = bytes <= 4 && !format_of(type).is_integer();
    const std::string number =
        as_float ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
    return fmt::format("{} (0x{:0{}x})", is_poison(bits, bytes) ? "never written" : number, bits,
                       2 * bytes);
}

Detail first_wrong_values(const Clues& clues, std::size_t most, bool verbose) {
    const Evidence& evidence = *clues.evidence;
    Table table{.columns = {"index", "expected", "got"}};
    for (const WrongValue& wrong :
         std::span(evidence.first).first(std::min(most, evidence.first.size()))) {
        table.rows.push_back(
            {index_text(clues, wrong.index),
             value_text(evidence.type, nearest_bits(evidence.type, wrong.expected.value)),
             value_text(evidence.type, wrong.actual_bits)});
    }
    return {.title = verbose ? "More wrong values" : "",
            .content = std::move(table),
            .verbose = verbose};
}

std::string summary_of(const Clues& clues) {
    const Evidence& evidence = *clues.evidence;
    if (evidence.mismatches == 0) {
        return "the values are right, but memory beside a buffer was overwritten";
    }
    const std::size_t first = clues.part.first + evidence.first.front().index;
    const std::size_t last = clues.part.first + evidence.last_wrong;
    if (evidence.mismatches == 1) {
        return fmt::format("1 of {} is wrong, at index {}", count_of(evidence.compared, "value"),
                           with_commas(first));
    }
    if (evidence.mismatches == clues.size() && clues.is_whole()) {
        return fmt::format("all {} values are wrong", with_commas(evidence.mismatches));
    }
    return fmt::format(
        "{} values are wrong, from index {} to {}", with_commas(evidence.mismatches),
        with_commas(first),
        last + 1 == std::max(clues.size(), clues.part.whole) ? "the end" : with_commas(last));
}

}  // namespace

std::vector<Finding> diagnose(const Clues& clues) {
    std::vector<Finding> findings;
    const auto add = [&](const std::optional<Finding>& finding) {
        if (finding) {
            findings.push_back(*finding);
        }
        return finding.has_value();
    };
    add(signature::out_of_bounds(clues));
    if (clues.evidence->mismatches == 0) {
        add(signature::fits(clues, Cause::reduced_precision));
        return findings;
    }

    // Each of these explains every wrong value, so the first that fits is enough.
    const bool explained = add(signature::flush_to_zero(clues)) ||
                           add(signature::unwritten(clues)) ||
                           add(signature::fits(clues, Cause::transposed)) ||
                           add(signature::fits(clues, Cause::reduced_precision)) ||
                           add(signature::ends_in_coarser_type(clues));
    // Each run gives a faulty SM other tiles, so that two runs differ is then no news.
    if (explained || !add(signature::faulty_sm(clues))) {
        add(signature::intermittent(clues));
    }
    if (!explained && !add(signature::bit_flip(clues))) {
        add(signature::non_finite(clues));
    }
    // Cancellation can produce almost any error, so it is tried last.
    if (findings.empty() && !add(signature::fits(clues, Cause::cancellation))) {
        findings.push_back(unknown(clues));
    }
    return findings;
}

void report_failure(Result& result, const Clues& clues, std::string_view test) {
    const Evidence& evidence = *clues.evidence;
    result.verdict = Verdict::fail;
    result.summary =
        test.empty() ? summary_of(clues) : fmt::format("{}: {}", test, summary_of(clues));
    result.mismatches = evidence.mismatches;
    result.findings = diagnose(clues);
    if (evidence.mismatches > 0) {
        result.measure("max_ulp", evidence.max_ulp);
        result.details.push_back(first_wrong_values(clues, examples_shown, false));
    }
    if (clues.part.first + clues.size() < clues.part.whole) {
        result.details.push_back(note(fmt::format("the run stopped there, after {} of {}",
                                                  with_commas(clues.part.first + clues.size()),
                                                  count_of(clues.part.whole, "value"))));
    }
    if (evidence.first.size() > examples_shown) {
        result.details.push_back(first_wrong_values(clues, Evidence::most_examples, true));
    }
}

bool report_breaches(Result& result, const std::vector<GuardBreach>& breaches) {
    if (!breaches.empty()) {
        const Evidence nothing_wrong;
        report_failure(result, {.evidence = &nothing_wrong, .breaches = breaches});
    }
    return !breaches.empty();
}

void suspect_library(Result& library, const Result& ours, std::string_view name) {
    if (library.verdict != Verdict::fail || library.mismatches == 0 || !ours.is_right() ||
        library.has_finding(Cause::intermittent)) {
        return;
    }
    for (Finding& finding : library.findings) {
        finding.suspect = Suspect::library;
        finding.evidence += fmt::format(
            " gpudiag's own kernel is right on the same units of this "
            "card, and {} is wrong in the same way twice.",
            name);
        finding.advice = fmt::format(
            "try another version of {} (--cuda-libs DIR), and report it to "
            "NVIDIA with this output",
            name);
    }
}

}  // namespace gpudiag
