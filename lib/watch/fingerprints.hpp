#pragma once

#include "lib/watch/state/state.hpp"

/// What is kept of a run's uploads, launches and downloads, to compare it with another.
namespace gpudiag::watch {

/// How many steps of a run keep their fingerprints, each in about 400 bytes.
inline constexpr std::size_t max_fingerprints = 200'000;

struct DataFingerprint {
    std::uint64_t hash = 0;
    std::uint64_t hash_without_addresses = 0;
    std::uint64_t unordered_hash = 0;
    trace::Projection even;
    trace::Projection odd;
    std::uint64_t bytes = 0;
    std::uint64_t left_out_words = 0;  ///< Poison, NaN and huge numbers, which no projection has.
    std::uint64_t poison = 0;
    std::optional<Dtype> type;
    trace::BufferId buffer = 0;
    bool was_unset = false;       ///< Before the launch, it may have had poison in it.
    bool is_unset_input = false;  ///< It was all poison, and the launch left it so.
};

struct StepFingerprint {
    enum class Kind : std::uint8_t { upload, launch, download };
    Kind kind = Kind::launch;
    trace::Call call;
    const Kernel* kernel = nullptr;
    std::uint64_t work = 0;  ///< A hash of the kernel and its grid, or the size of a copy.
    std::uint64_t scalar_hash = 0;
    std::uint64_t struct_hash = 0;
    bool has_unseen_input = false;
    std::vector<DataFingerprint> data;  ///< Empty if it was not taken.

    [[nodiscard]] std::uint64_t data_hash(
        std::uint64_t DataFingerprint::* which = &DataFingerprint::hash) const;
};

StepFingerprint fingerprint_of(const LaunchStep& step, const State& state);

/// For an upload or a download.
StepFingerprint fingerprint_of(const CopyStep& step);

/// Sums of hashes, which are the same in whatever order threads and processes took their turns.
struct Totals {
    std::uint64_t uploads = 0;
    std::uint64_t launches = 0;
    std::uint64_t downloads = 0;
    std::uint64_t downloads_with_addresses = 0;  ///< The record has this one.
    std::uint64_t download_count = 0;

    void add(const StepFingerprint& step);
    Totals& operator+=(const Totals& other);
};

/// The first steps of one thread, in order.
struct Sequence {
    std::shared_ptr<const SymbolTable> symbols;
    std::vector<StepFingerprint> steps;
    Totals totals;
    /// Scans of these buffers differ with the timing of streams, even in a right program.
    std::set<trace::BufferId> concurrent_buffers;
};

struct Fingerprints {
    std::vector<Sequence> sequences;
    Totals totals;
};

enum class DifferenceSize : std::uint8_t { order_only, rounding, large };

struct Distance {
    DifferenceSize size = DifferenceSize::order_only;
    double share = 0;      ///< Of the data's own size, both as lengths of vectors; 0 for integers.
    std::size_t part = 0;  ///< The place in `data` of the buffer that differs most.
};

/// For two steps that did the same work. With `by_inputs`, a difference is held to the largest of
/// the step's buffers, since a sum's rounding grows with its terms and not with its result.
Distance distance_between(const StepFingerprint& a, const StepFingerprint& b, bool by_inputs);

}  // namespace gpudiag::watch
