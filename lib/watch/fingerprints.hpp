#pragma once

#include "lib/watch/buffer.hpp"

/// What is kept of a run's uploads, launches and downloads, to compare it with another.
namespace gpudiag::watch {

struct DataFingerprint {
    std::uint64_t hash = 0;
    std::uint64_t unordered_hash = 0;
    trace::Projection even;
    trace::Projection odd;
    std::uint64_t bytes = 0;
    std::uint64_t left_out_words = 0;  ///< Poison, NaN and huge numbers, which no projection has.
    std::uint64_t poison = 0;
    std::optional<Dtype> type;
    trace::BufferId buffer = 0;
    bool was_unset = false;       ///< Before the launch, it had poison in it.
    bool is_unset_input = false;  ///< It was all poison, and the launch left it so.
};

DataFingerprint fingerprint_of(const trace::Statistics& statistics, std::uint64_t bytes,
                               const Buffer* buffer);

struct StepFingerprint {
    enum class Kind : std::uint8_t { upload, launch, download };
    Kind kind = Kind::launch;
    trace::Call call;
    trace::NameId kernel = 0;
    std::uint64_t work =
        0;  ///< A hash of what was asked for: the kernel and its grid, or the size.
    std::uint64_t scalar_hash = 0;
    std::uint64_t struct_hash = 0;
    std::vector<DataFingerprint> data;  ///< Empty if it was not taken.

    [[nodiscard]] std::uint64_t data_hash() const;
};

/// Sums of hashes, which are the same in whatever order threads and processes took their turns.
struct Totals {
    std::uint64_t uploads = 0;
    std::uint64_t launches = 0;
    std::uint64_t downloads = 0;
    std::uint64_t download_count = 0;

    void add(const StepFingerprint& step);
    Totals& operator+=(const Totals& other);
};

/// The first steps of one thread, in order.
struct Sequence {
    std::shared_ptr<const Catalog> catalog;
    std::vector<StepFingerprint> steps;
    Totals totals;
};

struct Fingerprints {
    std::vector<Sequence> sequences;
    Totals totals;
};

}  // namespace gpudiag::watch
