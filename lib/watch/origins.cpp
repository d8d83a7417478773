#include "lib/watch/origins.hpp"

#include <fmt/format.h>

#include "lib/base/text.hpp"
#include "lib/watch/copy_sizes.hpp"

namespace gpudiag::watch {
namespace {

using Kind = Origin::Kind;
using trace::Statistics;

/// So many words of poison have at least one finite pair before the last.
constexpr std::uint64_t few_words = 32;

/// Counters that started from poison lie near it. Random bits do so once in 3,500 words, and so
/// does a narrow field of a struct, beside the poison in its padding.
bool is_made_from_poison(const Statistics& found, std::uint64_t words, const Buffer& buffer) {
    const std::optional<Dtype> type = buffer.element.scalar;
    const bool has_counters = type && format_of(*type).is_integer() && format_of(*type).bytes >= 4;
    return found.quieted > 0 ||
           (found.near_poison > 0 &&
            2 * (found.near_poison + (has_counters ? found.poison : 0)) >= words);
}

std::uint64_t non_finite_in(const std::optional<Statistics>& statistics, const Buffer& buffer) {
    return statistics ? non_finite_in(*statistics, buffer.bytes(), buffer.element) : 0;
}

bool is_unset_input(const Use& use) {
    return use.buffer->is_one_array() && use.is_unchanged() && use.before->poison > 0;
}

bool is_wholly_unset(const Use& use) {
    return use.before && use.before->poison == use.buffer->words();
}

/// The kernel is meant for all of a buffer, and not just for the part that is set.
bool needs_unset_part(const trace::Launched& launch, const Use& use) {
    const std::uint64_t element = use.buffer->element_bytes();
    const std::uint64_t set = use.buffer->bytes() - (4 * use.before->poison);
    return is_meant_for(launch, use.buffer->bytes() / element) &&
           (set == 0 || !is_given(launch, set / element));
}

/// The buffer whose poison accounts for what the launch left in `output`, if one does.
const Use* source_of_poison(const trace::Launched& launch, const Use& output,
                            std::span<const Use> uses) {
    const Statistics before = output.before.value_or(Statistics{});
    const Statistics& after = *output.after;
    const std::uint64_t words_per_value = output.buffer->element.scalar == Dtype::fp64 ? 2 : 1;
    const std::uint64_t new_nans = after.nans.of_32 - std::min(before.nans.of_32, after.nans.of_32);
    const std::uint64_t written =
        before.poison > after.poison ? before.poison - after.poison : output.buffer->words();
    const bool is_certain = is_made_from_poison(after, output.buffer->words(), *output.buffer);
    const bool is_mostly_nan =
        2 * non_finite_in(after, *output.buffer) * words_per_value >= written;
    const auto has_its_pattern = [&](const Use& use) {
        return use.before && use.before->poison > 0 && new_nans >= few_words &&
               4 * new_nans >= 3 * use.before->poison &&
               after.nans_on_finite_poison <= before.nans_on_finite_poison + 2;
    };
    for (const Use& use : uses) {
        if (is_unset_input(use) &&
            (is_certain || has_its_pattern(use) ||
             (is_wholly_unset(use) ? is_mostly_nan : needs_unset_part(launch, use)))) {
            return &use;
        }
    }
    return is_certain || (!output.buffer->is_cached && has_its_pattern(output)) ? &output : nullptr;
}

Origin origin_of(const LaunchPtr& launch, const Use& output, std::span<const Use> uses) {
    const Use* const source = source_of_poison(*launch, output, uses);
    const Use& named = source != nullptr ? *source : output;
    Origin origin{.kind = source != nullptr ? Kind::unset_memory : Kind::arithmetic,
                  .launch = launch,
                  .buffer = *named.buffer,
                  .parameter = named.parameter,
                  .is_input = &named != &output,
                  .is_after_gap = !output.before && output.buffer->launches > 0};
    origin.buffer.origin = nullptr;
    if (source == nullptr && output.buffer->words() <= few_words + 8 && is_wholly_unset(output) &&
        output.after->nans_on_finite_poison <= 2 &&
        output.after->nans.of_32 + output.after->poison == output.buffer->words()) {
        origin.kind = Kind::unset_or_nan;
    }
    return origin;
}

/// A pointer to const is for reading, though a kernel may have an option that leaves it unread.
std::shared_ptr<const Origin> unset_constant_input(const LaunchPtr& launch,
                                                   std::span<const Use> uses) {
    const auto input = std::ranges::find_if(uses, [&](const Use& use) {
        return use.is_read_only && is_unset_input(use) && is_wholly_unset(use) &&
               needs_unset_part(*launch, use);
    });
    return input == uses.end()
               ? nullptr
               : std::make_shared<const Origin>(
                     Origin{Kind::unset_memory, launch, *input->buffer, input->parameter, true});
}

/// Of several, the one that is surest to be a mistake, and then the first.
std::shared_ptr<const Origin> inherited_from(std::span<const Use> uses) {
    const auto rank = [](const Origin& origin) {
        return std::pair(origin.kind, origin.launch ? ~origin.launch->id : 0);
    };
    std::shared_ptr<const Origin> best;
    for (const Use& use : uses) {
        const auto& origin = use.buffer->origin;
        best = origin && (!best || rank(*origin) > rank(*best)) ? origin : best;
    }
    return best;
}

Issue non_finite(const trace::Copied& download, std::uint64_t count, const Buffer* buffer,
                 const Catalog& catalog) {
    Issue issue{
        .verdict = Verdict::warn,
        .summary = fmt::format("a download has NaN or infinity in {}", count_of(count, "value")),
        .finding = {.cause = Cause::non_finite,
                    .evidence =
                        fmt::format("{} brought them back. ", catalog.describe(download.call)),
                    .advice = "look in that kernel for 0/0, an overflow, or the root or logarithm "
                              "of a negative number"},
        .may_be_consequence = true};
    const Origin* const origin = buffer != nullptr ? buffer->origin.get() : nullptr;
    if (origin == nullptr || origin->is_after_gap) {
        issue.finding.evidence +=
            "Not every launch before it was scanned, so the kernel that made them is not known.";
        issue.finding.advice =
            "run the program on a smaller input, or for fewer steps, so that every launch is "
            "scanned";
        return issue;
    }
    issue.finding.evidence +=
        fmt::format("They first appear after {}, in {}.", catalog.describe(*origin->launch),
                    origin->buffer.describe(catalog));
    if (origin->buffer.is_cached) {
        issue.finding.evidence += " That buffer holds many arrays, so it may be another array's.";
    }
    return issue;
}

/// Of the NaN, or the values made from poison, that the launch left in `output`.
std::shared_ptr<const Origin> own_or_inherited(const LaunchPtr& launch, const Use& output,
                                               std::span<const Use> uses,
                                               const std::shared_ptr<const Origin>& inherited) {
    if (inherited && inherited->kind != Kind::upload) {
        return inherited;
    }
    auto own = std::make_shared<const Origin>(origin_of(launch, output, uses));
    const auto has_nan = [](const std::optional<Statistics>& found) {
        return found && found->nans.of_32 + found->nans.of_64 > 0;
    };
    // Uploaded infinities, such as a mask, do not account for NaN.
    const bool was_uploaded =
        inherited && own->kind != Kind::unset_memory &&
        (!has_nan(output.after) || std::ranges::any_of(uses, has_nan, &Use::before));
    return was_uploaded ? inherited : own;
}

}  // namespace

std::uint64_t non_finite_in(const Statistics& statistics, std::uint64_t bytes,
                            const ElementType& element) {
    const std::uint64_t of_32 = statistics.nans.of_32 + statistics.infinities.of_32;
    const std::uint64_t of_64 = statistics.nans.of_64 + statistics.infinities.of_64;
    if (!element.scalar) {
        // Any data has the NaN of 16 bits here and there.
        return std::max(of_32 + of_64,
                        4 * statistics.nans.of_16 > bytes ? statistics.nans.of_16 : 0);
    }
    switch (*element.scalar) {
        case Dtype::fp32: return of_32;
        case Dtype::fp64: return of_64;
        case Dtype::fp16: return statistics.nans.of_16 + statistics.infinities.of_16;
        case Dtype::bf16: return statistics.nans.of_16;
        default: return 0;
    }
}

void trace_origins(const LaunchPtr& launch, std::span<const Use> uses) {
    const std::shared_ptr<const Origin> inherited = inherited_from(uses);
    const std::shared_ptr<const Origin> unset_input = unset_constant_input(launch, uses);
    std::vector<Buffer*> marked;
    for (const Use& use : uses) {
        if (use.is_read_only || !use.after || (use.is_unchanged() && !unset_input)) {
            continue;
        }
        Buffer& buffer = *use.buffer;
        if (non_finite_in(use.after, buffer) > 0 ||
            is_made_from_poison(*use.after, buffer.words(), buffer)) {
            buffer.origin =
                unset_input ? unset_input : own_or_inherited(launch, use, uses, inherited);
            marked.push_back(&buffer);
        } else {
            buffer.origin = inherited && inherited->is_input ? inherited : unset_input;
        }
    }
    // Poison in one output accounts for the NaN in the others.
    const auto poisoned = std::ranges::find(
        marked, Kind::unset_memory, [](const Buffer* buffer) { return buffer->origin->kind; });
    if (poisoned != marked.end()) {
        std::ranges::for_each(
            marked, [origin = (*poisoned)->origin](Buffer* buffer) { buffer->origin = origin; });
    }
}

Issue unset_memory(const Origin& origin, const Catalog& catalog) {
    const Buffer& buffer = origin.buffer;
    if (std::optional<Issue> issue = short_fill(buffer, catalog)) {
        issue->finding.evidence +=
            fmt::format(" The result of {} depends on the rest.", catalog.describe(*origin.launch));
        issue->may_be_consequence = true;
        return *std::move(issue);
    }
    std::string state = "nothing had set";
    std::string advice =
        origin.is_input ? "copy the input to the GPU before the launch, with cudaMemcpyHostToDevice"
                        : "set it before the launch, as with cudaMemset(pointer, 0, bytes): "
                          "cudaMalloc does not clear memory";
    if (!buffer.was_never_filled()) {
        state = "had been set only in part";
        advice = "check the sizes and offsets of the copies into that buffer";
    } else if (buffer.writer && (!buffer.contents || buffer.contents->poison < buffer.words())) {
        state = catalog.describe(*buffer.writer) + " had written only in part";
        advice = "make that kernel write all of it: round its grid up, and check its bounds";
    }
    std::string evidence = fmt::format("{} {} its argument {}, {}, which {}. ",
                                       capitalised(catalog.describe(*origin.launch)),
                                       origin.is_input ? "takes as an input" : "adds to or updates",
                                       origin.parameter + 1, buffer.describe(catalog), state);
    evidence +=
        origin.kind == Kind::unset_or_nan
            ? "It came back as NaN. If it still does with --no-poison, the kernel's own arithmetic "
              "makes that."
            : "Without gpudiag's poison, new memory often happens to be 0, which hides this.";
    return {.summary = "a result depends on memory that nothing had set",
            .finding = {.cause = Cause::unset_memory, .evidence = evidence, .advice = advice},
            .may_be_consequence = true};
}

std::optional<Issue> judge_values(const trace::Copied& download, const Statistics& statistics,
                                  const Buffer* buffer, const Catalog& catalog) {
    const std::uint64_t count =
        non_finite_in(statistics, download.bytes(),
                      buffer != nullptr && !buffer->is_cached ? buffer->element : ElementType{});
    const bool is_from_poison = buffer != nullptr && buffer->allocation.is_poisoned &&
                                is_made_from_poison(statistics, download.bytes() / 4, *buffer);
    const Origin* const origin = buffer != nullptr ? buffer->origin.get() : nullptr;
    if (origin != nullptr && origin->kind >= Kind::unset_or_nan && (count > 0 || is_from_poison)) {
        return unset_memory(*origin, catalog);
    }
    if (origin != nullptr && origin->is_input) {
        Issue issue = as_suspicion(unset_memory(*origin, catalog));
        issue.summary = "a kernel is given an input that nothing had set";
        return issue;
    }
    if (is_from_poison && buffer->writer &&
        (buffer->was_never_filled() || statistics.quieted > 0)) {
        return Issue{.summary = "a result depends on memory that nothing had set",
                     .finding = {.cause = Cause::unset_memory,
                                 .evidence = fmt::format(
                                     "{} brought back values that were computed from gpudiag's "
                                     "poison, in {}. The last to write there was {}.",
                                     catalog.describe(download.call), buffer->describe(catalog),
                                     catalog.describe(*buffer->writer))},
                     .may_be_consequence = true};
    }
    if (count == 0 || (origin != nullptr && origin->kind == Kind::upload)) {
        return std::nullopt;
    }
    return non_finite(download, count, buffer, catalog);
}

}  // namespace gpudiag::watch
