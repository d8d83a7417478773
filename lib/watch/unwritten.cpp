#include "lib/watch/unwritten.hpp"

#include <fmt/format.h>

#include "lib/base/text.hpp"
#include "lib/watch/copy_sizes.hpp"

namespace gpudiag::watch {
namespace {

/// The distance between the runs, if all but the first and the last are alike and evenly spaced.
std::optional<std::uint64_t> period_of(const trace::PoisonRuns& runs) {
    if (runs.count < 3) {
        return std::nullopt;
    }
    const std::uint64_t period = runs.first[2].begin - runs.first[1].begin;
    for (std::size_t i = 2; i < runs.first.size() && i + 1 < runs.count; ++i) {
        if (runs.first[i] !=
            Range{runs.first[i - 1].begin + period, runs.first[i - 1].end + period}) {
            return std::nullopt;
        }
    }
    return runs.last.begin == runs.first[1].begin + ((runs.count - 2) * period)
               ? std::optional(period)
               : std::nullopt;
}

/// One download with poison in it. Positions are in words, and counts for the user in elements.
class Unwritten {
public:
    Unwritten(const trace::Copied& download, const trace::Contents& contents, const Buffer& buffer,
              const Buffers& buffers, const Catalog& catalog)
        : download_(&download),
          runs_(&contents.runs),
          buffer_(&buffer),
          buffers_(&buffers),
          catalog_(&catalog),
          words_(download.bytes() / 4),
          poison_(contents.statistics.poison) {
        const auto points_here = [&](const trace::Pointer& pointer) {
            return pointer.buffer == download.from.buffer &&
                   (!buffer.is_cached || pointer.offset == download.from.offset);
        };
        if (buffer.writer && std::ranges::any_of(buffer.writer->pointers, points_here)) {
            writer_ = buffer.writer.get();
        }
    }

    [[nodiscard]] Issue judge() const {
        const Range first = runs_->first[0];
        const bool reaches_end = runs_->last.end == words_;
        const std::optional<std::uint64_t> period = period_of(*runs_);
        if (poison_ == words_) {
            return all();
        }
        if (runs_->count == 1 && reaches_end) {
            return tail(elements(first.begin));
        }
        if (constexpr std::uint64_t words_in_struct = 32;
            runs_->count >= 3 && words_ / runs_->count <= words_in_struct &&
            !buffer_->element.scalar) {
            return padding("in a short pattern, as the padding of a struct does");
        }
        if (first.begin == 0 && (runs_->count == 1 || (runs_->count == 2 && reaches_end))) {
            return ends();
        }
        if (period && first.begin == 0 && first.end > *period && reaches_end) {
            return border(elements(*period), elements(*period - runs_->first[1].size()));
        }
        if (period && first.end == *period && reaches_end) {
            return row_ends(elements(*period), elements(first.begin));
        }
        return issue(
            Verdict::warn, Cause::unset_memory,
            "They lie in no pattern that gpudiag knows. That does no harm if the program never "
            "reads them.",
            "set the buffer with cudaMemset first, or check the index that the kernel writes to");
    }

private:
    [[nodiscard]] std::uint64_t elements(std::uint64_t words) const {
        return 4 * words / buffer_->element_bytes();
    }
    [[nodiscard]] std::uint64_t total() const {
        return download_->bytes() / buffer_->element_bytes();
    }
    [[nodiscard]] bool is_given(std::uint64_t number) const {
        return writer_ != nullptr && watch::is_given(*writer_, number);
    }
    [[nodiscard]] std::string kernel() const {
        return writer_ != nullptr ? catalog_->describe(*writer_) : "the kernel";
    }

    [[nodiscard]] std::string how_many() const {
        if (poison_ != words_) {
            return fmt::format("{} of {} came back unwritten",
                               with_commas(std::max<std::uint64_t>(elements(poison_), 1)),
                               count_of(total(), "value"));
        }
        return total() == 1
                   ? "the value that came back was never written"
                   : "none of the " + count_of(total(), "value") + " that came back was written";
    }

    [[nodiscard]] Issue issue(Verdict verdict, Cause cause, const std::string& meaning,
                              std::string advice) const {
        return {
            .verdict = verdict,
            .summary = how_many(),
            .finding = {.cause = cause,
                        .evidence = fmt::format("{} fetches values of {} that nothing wrote. {}",
                                                catalog_->describe(download_->call),
                                                buffer_->describe(*catalog_), meaning),
                        .advice = std::move(advice)},
            .may_be_consequence = true};
    }

    [[nodiscard]] Issue padding(const std::string& how) const {
        return {.verdict = Verdict::pass,
                .summary = fmt::format("A download of {} has unwritten bytes {}.",
                                       buffer_->describe(*catalog_), how)};
    }

    /// A framework's empty arrays are moved about, and its launches are hard to tell apart.
    [[nodiscard]] Verdict unless_cached() const {
        return buffer_->is_cached && writer_ == nullptr ? Verdict::warn : Verdict::fail;
    }

    /// A kernel that also counts something writes as many values as it finds.
    [[nodiscard]] bool has_counter() const {
        return writer_ != nullptr &&
               std::ranges::any_of(writer_->pointers, [&](const trace::Pointer& pointer) {
                   const BufferPtr other = buffers_->find(pointer.buffer);
                   return other && other.get() != buffer_ && other->bytes() <= 8 &&
                          !catalog_->signature(writer_->kernel)
                               .parameter(pointer.parameter)
                               .is_read_only;
               });
    }

    [[nodiscard]] Issue all() const {
        if (writer_ == nullptr) {
            return issue(unless_cached(), Cause::not_run,
                         "No kernel was given that buffer to write to before this copy.",
                         "check which pointer the copy names, that it comes after the launch, and "
                         "that any library was asked for that output");
        }
        if (has_counter() && total() > 2) {
            return padding("all over, beside a counter that says how many values there are");
        }
        // Beside a flag, it may be a result that is written only if there is one.
        const Verdict verdict =
            has_counter() || (buffer_->is_cached && !is_meant_for(*writer_, total()))
                ? Verdict::warn
                : Verdict::fail;
        // An atomic addition in fp64 leaves the poison as it was, and so does a maximum of
        // integers.
        const std::optional<Dtype> type = buffer_->element.scalar;
        if (type && (type == Dtype::fp64 || format_of(*type).is_integer()) &&
            total() < threads_of(*writer_) && !is_meant_for(*writer_, total())) {
            return issue(verdict, Cause::unset_memory,
                         fmt::format("Either {} updates it with {}, or it never writes there.",
                                     kernel(), type == Dtype::fp64 ? "atomicAdd" : "atomicMax"),
                         "set it before the launch, as with cudaMemset(pointer, 0, bytes): "
                         "cudaMalloc does not clear memory");
        }
        return issue(
            verdict, Cause::not_run,
            fmt::format("It was given to {}, which either wrote nothing there or copied memory "
                        "that was unset too.",
                        kernel()),
            "check the order of the kernel's arguments, its if (i < n), and that its inputs were "
            "uploaded");
    }

    [[nodiscard]] Issue tail(std::uint64_t written) const {
        if (auto fill = download_->from.offset == 0 &&
                                ceil_div(buffer_->filled_bytes, 4) == runs_->last.begin
                            ? short_fill(*buffer_, *catalog_)
                            : std::nullopt) {
            fill->may_be_consequence = true;
            return *std::move(fill);
        }
        const std::string first =
            fmt::format("Only the first {} written",
                        count_of(written, "value") + (written == 1 ? " was" : " were"));
        if (writer_ == nullptr) {
            return issue(Verdict::warn, Cause::tail_unwritten, first + ".",
                         "check that the download is no larger than what was computed");
        }
        const std::uint64_t threads = threads_of(*writer_);
        const bool is_told_all = is_given(total());
        const bool is_one_for_each_thread =
            written == threads || (is_told_all && threads < written && written % threads == 0 &&
                                   total() - written < written / trace::product_of(writer_->grid));
        if (is_one_for_each_thread && (is_told_all || !is_given(written))) {
            const std::uint64_t block = trace::product_of(writer_->block);
            const bool is_linear = threads == std::uint64_t{writer_->grid[0]} * writer_->block[0];
            return issue(Verdict::fail, Cause::tail_unwritten,
                         fmt::format("{}: {} ran as {}, which is {}.", first, kernel(),
                                     configuration_text(writer_->grid, writer_->block),
                                     count_of(threads, "thread")),
                         fmt::format("round the grid up, blocks = (n + threads - 1) / threads{}, "
                                     "and guard the kernel with if (i < n)",
                                     is_linear && written == threads
                                         ? fmt::format(" = {}", ceil_div(total(), block))
                                         : ""));
        }
        if (is_told_all && written == trace::product_of(writer_->block) && !is_given(written) &&
            written != trace::product_of(writer_->grid)) {
            return issue(Verdict::fail, Cause::tail_unwritten,
                         fmt::format("{}: {} has so many threads in each block.", first, kernel()),
                         "take the index as blockIdx.x * blockDim.x + threadIdx.x");
        }
        if (is_given(written) || written == trace::product_of(writer_->grid) || has_counter()) {
            return padding("at its end, after the values that the kernel was asked for");
        }
        return issue(is_told_all && 2 * written > total() ? Verdict::fail : Verdict::warn,
                     Cause::tail_unwritten, fmt::format("{}, by {}.", first, kernel()),
                     "check the kernel's bounds, and that its loops reach the last value");
    }

    [[nodiscard]] Issue ends() const {
        if (is_given(total() - elements(poison_)) && !is_given(total())) {
            return padding("at both ends, around the values that the kernel was asked for");
        }
        const std::string last =
            runs_->count == 2 ? " and the last " + with_commas(elements(runs_->last.size())) : "";
        return issue(is_given(total()) ? Verdict::fail : Verdict::warn, Cause::boundary,
                     fmt::format("They are the first {}{}, which {} leaves out.",
                                 with_commas(elements(runs_->first[0].size())), last, kernel()),
                     "give the values at the ends a rule of their own, or set the buffer first");
    }

    [[nodiscard]] Issue border(std::uint64_t width, std::uint64_t inner_width) const {
        if (is_given(inner_width) && !is_given(width)) {
            return padding("in a halo around the values that the kernel was asked for");
        }
        // A launch with a thread for each inner value leaves the edges out on purpose.
        const bool is_meant =
            writer_ != nullptr && threads_of(*writer_) == total() - elements(poison_);
        return issue(
            is_meant ? Verdict::warn : unless_cached(), Cause::boundary,
            fmt::format("They are the edges of an image with rows of {}, which {} leaves out.",
                        with_commas(width), kernel()),
            "give the edges a rule of their own (copy, clamp or zero), or set the buffer first");
    }

    [[nodiscard]] Issue row_ends(std::uint64_t width, std::uint64_t written) const {
        const auto covers = [&](std::size_t axis) {
            return written == std::uint64_t{writer_->grid.at(axis)} * writer_->block.at(axis);
        };
        if (writer_ != nullptr && (covers(0) || covers(1)) && is_given(width) &&
            !is_given(written) && buffer_->allocation.pitch == 0) {
            return issue(
                Verdict::fail, Cause::boundary,
                fmt::format(
                    "Each row has {} and only {} were written: {} ran as {}, which ends there.",
                    count_of(width, "value"), with_commas(written), kernel(),
                    configuration_text(writer_->grid, writer_->block)),
                "round the grid up along each axis, (size + block - 1) / block, and guard the "
                "kernel with if (x < width && y < height)");
        }
        if (is_given(written) || !is_given(width) || buffer_->allocation.pitch != 0 ||
            written < 4 || (writer_ != nullptr && written == writer_->block[0])) {
            return padding("at the end of each row, as a pitch leaves them");
        }
        return issue(Verdict::warn, Cause::boundary,
                     fmt::format("Each row has {}, and {} wrote only {}.", count_of(width, "value"),
                                 kernel(), with_commas(written)),
                     "if that is no padding, check the kernel's bounds along a row");
    }

    const trace::Copied* download_;
    const trace::PoisonRuns* runs_;
    const Buffer* buffer_;
    const Buffers* buffers_;
    const Catalog* catalog_;
    const trace::Launched* writer_ = nullptr;
    std::uint64_t words_;
    std::uint64_t poison_;
};

}  // namespace

std::optional<Issue> judge_unwritten(const trace::Copied& download, const trace::Contents& contents,
                                     const Buffer& buffer, const Buffers& buffers,
                                     const Catalog& catalog) {
    const trace::Statistics& found = contents.statistics;
    // Random bits hold the NaN poison by chance, but far more often one of its neighbours.
    if (found.poison - found.finite_poison <= found.near_poison || !buffer.allocation.is_poisoned) {
        return std::nullopt;
    }
    // Such a library fetches parts of its workspace, and knows which of the values it has set.
    if (catalog.is_inside_math_library(download.call.place)) {
        return std::nullopt;
    }
    return Unwritten(download, contents, buffer, buffers, catalog).judge();
}

}  // namespace gpudiag::watch
