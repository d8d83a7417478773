#include "lib/watch/copy_sizes.hpp"

#include <fmt/format.h>

#include "lib/base/text.hpp"

namespace gpudiag::watch {
namespace {

enum class Slip : std::uint8_t { element_count, pointer_size, narrower_type };

bool is_element_size(std::uint64_t bytes) {
    return bytes == 2 || bytes == 4 || bytes == 8 || bytes == 16;
}

std::optional<Slip> slip_that_gives(std::uint64_t bytes, const Buffer& buffer) {
    if (bytes == 0 || bytes >= buffer.bytes() || !buffer.is_one_array()) {
        return std::nullopt;
    }
    const std::uint64_t ratio = buffer.bytes() % bytes == 0 ? buffer.bytes() / bytes : 0;
    const std::uint64_t element = buffer.element.bytes;
    if (element != 0 ? ratio == element : is_element_size(ratio) && ratio > 2) {
        return Slip::element_count;
    }
    if (bytes == sizeof(void*)) {
        return Slip::pointer_size;
    }
    return ratio == 2 && (element == 8 || element == 0 || buffer.element.scalar == Dtype::fp64)
               ? std::optional(Slip::narrower_type)
               : std::nullopt;
}

/// Where the type is not known, the slip itself tells the size of an element.
std::uint64_t element_bytes(Slip slip, std::uint64_t bytes, const Buffer& buffer) {
    if (buffer.element.bytes != 0 || slip == Slip::pointer_size) {
        return buffer.element_bytes();
    }
    return slip == Slip::element_count ? buffer.bytes() / bytes : 8;
}

bool is_meant_for_more(const trace::Launched& launch, Slip slip, std::uint64_t bytes,
                       const Buffer& buffer) {
    const std::uint64_t element = element_bytes(slip, bytes, buffer);
    return is_meant_for(launch, buffer.bytes() / element) &&
           (bytes % element != 0 || slip == Slip::pointer_size ||
            !is_given(launch, bytes / element));
}

Issue issue_of(Slip slip, const trace::Copied& copy, std::uint64_t bytes, const Buffer& buffer,
               const Catalog& catalog) {
    const bool is_memset = copy.from.space == trace::Space::none;
    const char* const what = is_memset ? "a memset" : "a copy";
    std::string meaning =
        "That is the size of a pointer: sizeof was applied to the pointer, and not to the array.";
    if (slip == Slip::element_count) {
        meaning = fmt::format(
            "That is the number of its elements, which have {} bytes each: the call was given "
            "elements where it needs bytes.",
            buffer.bytes() / bytes);
    } else if (slip == Slip::narrower_type) {
        meaning = "That is half of it, as sizeof(float) gives for an array of doubles.";
    }
    return {.summary = fmt::format("{} covers only {} of {}", what, with_commas(bytes),
                                   count_of(buffer.bytes(), "byte")),
            .finding = {
                .cause = Cause::short_copy,
                .evidence = fmt::format("{} {} only {} of {}. {}", catalog.describe(copy.call),
                                        copy.is_download() ? "fetches" : "sets",
                                        count_of(bytes, "byte"), buffer.describe(catalog), meaning),
                .advice = fmt::format("give it n * sizeof(*pointer), which is {} here",
                                      count_of(buffer.bytes(), "byte"))}};
}

}  // namespace

std::optional<Issue> short_fill(const Buffer& buffer, const Catalog& catalog) {
    const auto slip =
        buffer.has_other_fills ? std::nullopt : slip_that_gives(buffer.filled_bytes, buffer);
    return slip ? std::optional(
                      issue_of(*slip, buffer.last_fill, buffer.filled_bytes, buffer, catalog))
                : std::nullopt;
}

std::optional<Issue> short_fill_before(const trace::Launched& launch, const Use& use,
                                       const Catalog& catalog) {
    const Buffer& buffer = *use.buffer;
    const std::optional<Slip> slip = slip_that_gives(buffer.filled_bytes, buffer);
    // 8 bytes may be the first element of a queue or a recurrence.
    if (!slip || (slip == Slip::pointer_size && buffer.element.bytes >= 8 && !use.is_read_only) ||
        !is_meant_for_more(launch, *slip, buffer.filled_bytes, buffer)) {
        return std::nullopt;
    }
    const std::uint64_t unset_words = (buffer.bytes() - buffer.filled_bytes) / 4;
    const bool is_rest_unwritten = buffer.allocation.is_poisoned && use.after
                                       ? use.after->poison + 1 >= unset_words
                                       : use.is_read_only || slip == Slip::element_count;
    const std::optional<Issue> issue = short_fill(buffer, catalog);
    // A kernel that changed the rest may have computed it from the start, or from the rest itself.
    return issue && !is_rest_unwritten ? as_suspicion(*issue) : issue;
}

std::optional<Issue> short_download(const Buffer& buffer, const Catalog& catalog) {
    const std::uint64_t bytes = buffer.downloaded_bytes;
    const std::optional<Slip> slip = slip_that_gives(bytes, buffer);
    if (!slip || !buffer.writer || buffer.has_other_reads ||
        !is_meant_for_more(*buffer.writer, *slip, bytes, buffer)) {
        return std::nullopt;
    }
    // One element, or one for each block, is what a reduction leaves at the start of its array. And
    // a kernel that left most of it alone had no more to give.
    const std::uint64_t elements = bytes / element_bytes(*slip, bytes, buffer);
    if ((slip == Slip::pointer_size && elements <= 1) ||
        (slip != Slip::pointer_size && elements == trace::product_of(buffer.writer->grid)) ||
        (buffer.contents && 2 * buffer.contents->poison >= buffer.words())) {
        return std::nullopt;
    }
    Issue issue = issue_of(*slip, buffer.last_download, bytes, buffer, catalog);
    issue.finding.evidence +=
        fmt::format(" All of it is the work of {}.", catalog.describe(*buffer.writer));
    // A quarter, half of a spectrum, or the first two values may be all that was wanted. It is
    // hardly so where the copy is given the very number that the kernel is.
    issue.verdict = slip == Slip::element_count && is_given(*buffer.writer, bytes) ? Verdict::fail
                                                                                   : Verdict::warn;
    return issue;
}

std::optional<Issue> oversized_copy(const trace::Copied& copy, const Buffers& buffers,
                                    const Catalog& catalog) {
    for (const trace::Location& end : {copy.to, copy.from}) {
        const BufferPtr buffer = buffers.find(end.buffer);
        const std::uint64_t reach = end.offset + ((copy.rows - 1) * end.pitch) + copy.row_bytes;
        if (!buffer || buffer->allocation.is_mapping || copy.bytes() == 0 ||
            reach <= buffer->bytes()) {
            continue;
        }
        buffer->has_overrun = true;
        const bool lacks_sizeof = reach % buffer->bytes() == 0 &&
                                  is_element_size(reach / buffer->bytes()) &&
                                  reach > 2 * buffer->bytes();
        return Issue{
            .summary = "a copy is larger than its buffer",
            .finding = {
                .cause = Cause::out_of_bounds,
                .evidence = fmt::format(
                    "{} needs {} of {}.{}", catalog.describe(copy.call), count_of(reach, "byte"),
                    buffer->describe(catalog),
                    lacks_sizeof ? fmt::format(" That is {} times its size, as if the allocation "
                                               "was given elements where it needs bytes.",
                                               reach / buffer->bytes())
                                 : ""),
                .advice = "give the allocation and the copy the same size, n * sizeof(*pointer)"}};
    }
    return std::nullopt;
}

}  // namespace gpudiag::watch
