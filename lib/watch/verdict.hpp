#pragma once

#include "lib/platform/exit_status.hpp"
#include "lib/watch/observed.hpp"
#include "lib/watch/repeats.hpp"

namespace gpudiag::watch {

/// One run of the program.
struct Run {
    Observed observed;
    std::optional<ExitStatus> exit;  ///< Nothing if gpudiag stopped it.
    std::optional<Seconds> timed_out_after;
    bool was_interrupted = false;
    bool has_children_left = false;  ///< Watched processes outlived it.
};

/// Gathers the runs of a program into one result.
class RunsJudge {
public:
    explicit RunsJudge(bool has_poison) : repeats_(has_poison) {}

    void add(Run run);

    /// Whether the last run went so that another is of no use.
    [[nodiscard]] bool should_stop() const { return should_stop_; }

    /// From the device and the verdict to the findings. There must have been a run.
    [[nodiscard]] Result result() const;

    [[nodiscard]] int driver_cuda_version() const { return first_.driver_cuda_version; }

private:
    std::size_t runs_ = 0;
    Observed first_;
    std::vector<Detail> fingerprints_;
    std::uint64_t downloads_hash_ = 0;
    std::vector<Issue> issues_;
    Repeats repeats_;
    bool should_stop_ = false;
};

}  // namespace gpudiag::watch
