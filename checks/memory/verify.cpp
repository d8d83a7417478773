#include "checks/memory/verify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "lib/base/text.hpp"
#include "lib/platform/conventions.hpp"

namespace gpudiag::memory {
namespace {

std::string offset_text(const WordMismatch& mismatch) {
    return fmt::format("0x{:x}", mismatch.index * sizeof(Word));
}

Detail wrong_words(std::span<const WordMismatch> mismatches, std::span<const Word> again,
                   bool verbose) {
    Table table{.columns = {"offset", "expected", "got", "second read"}};
    for (std::size_t i = 0; i < again.size(); ++i) {
        const WordMismatch& mismatch = mismatches[i];
        const char* const otherwise = again[i] == mismatch.expected ? "right" : "another value";
        table.rows.push_back({offset_text(mismatch), fmt::format("{:016x}", mismatch.expected),
                              fmt::format("{:016x}", mismatch.actual),
                              again[i] == mismatch.actual ? "the same" : otherwise});
    }
    return {.title = verbose ? "More wrong words" : "",
            .content = std::move(table),
            .verbose = verbose};
}

/// By bit where few are flipped, and else by byte.
Detail flipped_bits(std::span<const WordMismatch> mismatches) {
    Word any = 0;
    for (const WordMismatch& mismatch : mismatches) {
        any |= mismatch.expected ^ mismatch.actual;
    }
    const unsigned width = std::popcount(any) > 8 ? 8 : 1;
    Histogram histogram;
    for (unsigned low = 0; low < 64; low += width) {
        std::size_t count = 0;
        for (const WordMismatch& mismatch : mismatches) {
            count += std::popcount(((mismatch.expected ^ mismatch.actual) >> low) % (1U << width));
        }
        if (count > 0) {
            histogram.labels.push_back(width == 1
                                           ? fmt::format("bit {}", low)
                                           : fmt::format("bits {}-{}", low, low + width - 1));
            histogram.counts.push_back(count);
        }
    }
    return {.title = "Flipped bits", .content = std::move(histogram)};
}

/// Tiles go to whichever SM is free, so bad memory would not keep to one SM in this many tiles.
constexpr std::size_t telling_tiles = 8;

std::optional<Finding> one_sm(std::span<const WordMismatch> mismatches, SmId WordMismatch::* role,
                              const char* deed) {
    std::set<std::size_t> tiles;
    std::set<SmId> sms;
    for (const WordMismatch& mismatch : mismatches) {
        tiles.insert(mismatch.index / tile_words);
        sms.insert(mismatch.*role);
    }
    if (sms.size() != 1 || sms.contains(unknown_sm) || tiles.size() < telling_tiles) {
        return std::nullopt;
    }
    return Finding{
        .cause = Cause::faulty_sm,
        .evidence = fmt::format("The wrong words lie in {} places, and SM {} {} them all.",
                                tiles.size(), *sms.begin(), deed),
        .advice = "run gpudiag sm-sweep; if the same SM fails, have the card replaced"};
}

Finding by_second_read(std::span<const WordMismatch> mismatches, std::span<const Word> again) {
    std::size_t agree = 0;
    for (std::size_t i = 0; i < again.size(); ++i) {
        agree += again[i] == mismatches[i].actual ? 1 : 0;
    }
    const std::string seen = agree > 0
                                 ? fmt::format(
                                       "A second read, by a copy, gave the same wrong value for {} "
                                       "of {}: the memory holds it.",
                                       agree, count_of(again.size(), "word"))
                                 : "A second read, by a copy, gave another value: the memory is "
                                   "unstable, or the way from it to the multiprocessors is.";
    return {.cause = Cause::faulty_memory,
            .evidence = seen,
            .advice =
                "set the memory clock back to stock, check the cooling, and run again; if it fails "
                "again, have the card replaced"};
}

}  // namespace

void report_wrong_words(Result& result, std::string_view test, const SweepResult& outcome,
                        std::span<const Word> again) {
    const std::span mismatches(outcome.mismatches);
    result.verdict = Verdict::fail;
    result.mismatches = outcome.counters.wrong_words;
    result.summary =
        fmt::format("{}: {} wrong, {} offset {}", test,
                    count_of(result.mismatches, "word") + (result.mismatches == 1 ? " is" : " are"),
                    result.mismatches == 1 ? "at" : "one at", offset_text(mismatches.front()));
    result.measure("wrong_offset_bytes", mismatches.front().index * sizeof(Word));

    constexpr std::size_t shown = 3;
    result.details.push_back(
        wrong_words(mismatches, again.first(std::min(shown, again.size())), false));
    if (again.size() > shown) {
        result.details.push_back(wrong_words(mismatches, again, true));
    }
    result.details.push_back(flipped_bits(mismatches));

    const auto reader = one_sm(mismatches, &WordMismatch::reader, "read");
    const auto writer = one_sm(mismatches, &WordMismatch::writer, "wrote");
    result.findings.push_back(reader.value_or(writer.value_or(by_second_read(mismatches, again))));
}

void report_short_sweep(Result& result, const SweepResult& outcome, std::size_t tiles) {
    const std::size_t done = outcome.counters.tiles;
    result.verdict = Verdict::fail;
    result.summary =
        fmt::format("a sweep went through {} of {}", with_commas(done), count_of(tiles, "tile"));
    const Cause if_short = done == 0 ? Cause::not_run : Cause::tail_unwritten;
    result.findings.push_back(
        {.cause = done < tiles ? if_short : Cause::unknown,
         .suspect = Suspect::unknown,
         .evidence = "The kernel counts the pieces of memory that it has been through, and its "
                     "count is not what was asked for.",
         .advice = conventions::advice::after_error});
}

}  // namespace gpudiag::memory
