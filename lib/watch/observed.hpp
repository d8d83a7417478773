#pragma once

#include "lib/watch/fingerprints.hpp"
#include "lib/watch/issues.hpp"
#include "lib/watch/timing.hpp"

namespace gpudiag::watch {

struct Counts {
    std::size_t processes = 0;
    std::size_t calls = 0;
    std::size_t handled_failures = 0;
    std::size_t allocations = 0;
    std::size_t poisoned = 0;
    std::size_t guarded = 0;
    std::size_t launches = 0;
    std::size_t scanned_launches = 0;
    std::size_t graph_launches = 0;
    std::size_t uploads = 0;
    std::size_t downloads = 0;
    std::size_t examined_downloads = 0;

    Counts& operator+=(const Counts& other);
};

/// What the program, the driver or the trace kept gpudiag from seeing.
enum class Limitation : std::uint8_t {
    no_cupti,
    other_profiler,
    incomplete_trace,
    no_arguments,
    no_scans,
    caching_allocator,
    other_access,
};

/// An upload or a download that the agent left in a file.
struct SavedCopy {
    std::string file;
    trace::Copied copy;
    std::optional<Dtype> type;
};

/// What was seen of one process, or of all in one run.
struct Observed {
    Counts counts;
    Times times;
    std::vector<Issue> issues;
    std::optional<Issue> last_failure;  ///< It explains a non-zero exit, if there is one.
    std::optional<Issue> hang;  ///< What was under way, if the process was stopped for that.
    /// It names the kernels that had not finished when a process that gave no result ended.
    std::optional<std::string> unfinished;
    std::set<Limitation> limitations;
    std::optional<DeviceId> device;  ///< The first that was used.
    int driver_cuda_version = 0;
    Fingerprints fingerprints;
    std::vector<SavedCopy> saved;

    /// Within bounds, however many processes a script starts.
    void merge(Observed other);
};

/// How many steps of a run keep their fingerprints, each in about 400 bytes.
inline constexpr std::size_t most_fingerprints = 200'000;

}  // namespace gpudiag::watch
