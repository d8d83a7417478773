#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "checks/diagnosis/signatures.hpp"
#include "kernels/base/text.hpp"

namespace gpudiag::signature {
namespace {

/// Fresh memory is mostly one fill, with some leftovers among it.
bool nearly_all(std::size_t part, std::size_t whole) { return part * 10 >= whole * 9; }

/// Whether nothing seems to have written there. A value may look so and be right: sqrt(0) = 0.
bool looks_untouched(const Clues& clues, Range range) {
    const auto probes = probes_in(range, 256);
    const auto untouched = std::ranges::count_if(probes, [&](std::size_t i) {
        const auto input = clues.input_at ? std::optional(clues.input_at(i)) : std::nullopt;
        return fill_of(clues.evidence->type, clues.actual_bits_at(i), input).has_value();
    });
    return nearly_all(untouched, probes.size());
}

const char* commonest_fill(const Evidence& evidence) {
    constexpr std::array<const char*, fill_count> names{
        "the marker that was there before the launch", "zeros",
        "a fill pattern of fresh memory, such as 0xCD", "the input, unchanged"};
    return names.at(std::ranges::max_element(evidence.by_fill) - evidence.by_fill.begin());
}

/// What is special about the number of elements, or of rows, that were done.
std::string boundary_note(const Clues& clues, std::size_t done) {
    const std::size_t row = clues.shape.size() > 1 ? clues.shape.back() : 1;
    const bool whole_rows = row > 1 && done % row == 0;
    const std::size_t units = whole_rows ? done / row : done;
    const std::string what =
        whole_rows ? fmt::format("That is {}, ", count_of(units, "row")) : "That is ";
    constexpr std::size_t old_grid_limit = 65535;
    if (units % old_grid_limit == 0) {
        return fmt::format(" {}{} × 65,535, the limit of a grid in y and z.", what,
                           units / old_grid_limit);
    }
    const std::size_t block = std::min<std::size_t>(units & -units, 1024);
    return block >= 8 ? fmt::format(" {}a whole number of blocks of {}.", what, block) : "";
}

Finding not_run(std::string evidence) {
    return {.cause = Cause::not_run,
            .suspect = Suspect::program,
            .evidence = std::move(evidence),
            .advice = "check cudaGetLastError() after the launch, and the status of every copy"};
}

Finding tail_unwritten(std::string evidence) {
    return {.cause = Cause::tail_unwritten,
            .suspect = Suspect::program,
            .evidence = std::move(evidence),
            .advice =
                "round the grid up, blocks = (n + threads - 1) / threads, and guard the "
                "kernel with if (i < n)"};
}

std::optional<Finding> short_copy(const Clues& clues, std::size_t first_wrong, std::size_t bytes) {
    const Range rest{.begin = clues.size() / bytes, .end = clues.size()};
    // The copy may end inside a value, and leave it right by chance.
    const std::size_t past_copy = std::min(ceil_div(clues.size(), bytes), first_wrong);
    const bool at_boundary = rest.begin > 0 && first_wrong >= rest.begin &&
                             looks_untouched(clues, {past_copy, first_wrong});
    const bool rest_is_lost = nearly_all(clues.evidence->mismatches, rest.size()) ||
                              (clues.evidence->unwritten() > 0 && looks_untouched(clues, rest));
    if (!at_boundary || !rest_is_lost) {
        return std::nullopt;
    }
    constexpr std::array shares{"half", "quarter", "eighth", "sixteenth"};
    return Finding{.cause = Cause::short_copy,
                   .suspect = Suspect::program,
                   .evidence = fmt::format(
                       "Exactly the first {} is right, and a value has {} bytes: a copy was "
                       "given the number of elements where it needs the number of bytes.",
                       shares.at(std::countr_zero(bytes) - 1), bytes),
                   .advice = fmt::format(
                       "cudaMemcpy(dst, src, n * sizeof({}), …)",
                       clues.evidence->type == Dtype::fp32 && bytes == 4 ? "float" : "*dst")};
}

}  // namespace

std::optional<Finding> out_of_bounds(const Clues& clues) {
    if (clues.breaches.empty()) {
        return std::nullopt;
    }
    std::vector<std::string> places;
    for (const GuardBreach& breach : clues.breaches) {
        places.push_back(fmt::format("{} {} of {}, reaching {} from it",
                                     count_of(breach.bytes, "byte"),
                                     breach.after ? "past the end" : "before the start",
                                     breach.buffer, count_of(breach.reach_bytes, "byte")));
    }
    return Finding{
        .cause = Cause::out_of_bounds,
        .suspect = Suspect::program,
        .evidence = fmt::format("Something wrote outside a buffer: {}.", list_of(places)),
        .advice = "guard every access with if (i < n); compute-sanitizer names the line"};
}

std::optional<Finding> unwritten(const Clues& clues) {
    const Evidence& evidence = *clues.evidence;
    const std::size_t first = evidence.first.front().index;
    const bool wrong_are_fills = nearly_all(evidence.unwritten(), evidence.mismatches);
    const bool tail_untouched = wrong_are_fills && looks_untouched(clues, {first, clues.size()});
    if (tail_untouched && looks_untouched(clues, {0, first})) {
        return not_run(
            fmt::format("The output holds {}: the kernel never ran, or its result was "
                        "never copied back.",
                        commonest_fill(evidence)));
    }
    const std::vector of_its_type{format_of(evidence.type).bytes};
    for (const std::size_t bytes :
         clues.element_bytes.empty() ? of_its_type : clues.element_bytes) {
        if (auto finding = short_copy(clues, first, bytes)) {
            return finding;
        }
    }
    if (tail_untouched) {
        return tail_unwritten(fmt::format("The first {} are right, and the rest hold {}.{}",
                                          with_commas(clues.part.first + first),
                                          commonest_fill(evidence),
                                          boundary_note(clues, clues.part.first + first)));
    }
    if (wrong_are_fills && evidence.last_wrong + 1 == clues.size() && clues.shape.size() > 1 &&
        evidence.ranges.front().end % clues.shape.back() == 0) {
        return tail_unwritten(fmt::format("From column {} on, the rows hold {}.",
                                          with_commas(first % clues.shape.back()),
                                          commonest_fill(evidence)));
    }
    if (evidence.by_fill.at(static_cast<std::size_t>(Fill::poison)) == evidence.mismatches) {
        return not_run(fmt::format("Part of the work never ran: {} still hold {}.",
                                   count_of(evidence.mismatches, "place"),
                                   commonest_fill(evidence)));
    }
    return std::nullopt;
}

}  // namespace gpudiag::signature
