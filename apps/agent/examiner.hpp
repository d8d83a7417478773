#pragma once

#include "apps/agent/budget.hpp"
#include "apps/agent/driver.hpp"
#include "apps/agent/recorder.hpp"
#include "apps/agent/requests.hpp"

namespace gpudiag::agent {

/// Looks at the host's side of uploads and downloads, and saves it if that is wanted.
class Examiner {
public:
    Examiner(const Driver& driver, Recorder& recorder, const trace::AgentSettings& settings);

    /// Records a copy that has succeeded, and then its contents if the budget allows.
    void record(trace::Copied copy, const CopyRequest& request);

private:
    struct Work {
        Examiner* examiner = nullptr;
        trace::OperationId copy = 0;
        CopyEnd host;
        std::uint64_t row_bytes = 0;
        std::uint64_t rows = 1;
        std::optional<std::uint64_t> first_word;
        bool with_fingerprint = false;
        bool saves = false;
    };

    bool may_save(const trace::Copied& copy);
    void carry_out(const Work& work);

    const Driver* driver_;
    Recorder* recorder_;
    const trace::AgentSettings* settings_;
    Budget for_uploads_;
    Budget for_downloads_;
    Budget for_fingerprints_;
    std::array<std::atomic<std::uint64_t>, 2> saved_files_{};  ///< Uploads and downloads.
    std::array<std::atomic<std::uint64_t>, 2> saved_bytes_{};
};

}  // namespace gpudiag::agent
