#pragma once

#include "lib/watch/failure_reasons.hpp"

namespace gpudiag::watch {

/// Right programs have failing calls too: they try a launch or an allocation, and then a smaller
/// one. This tells a failure that was handled from one that was not, by what follows it.
class FailedCalls {
public:
    explicit FailedCalls(Issues& issues) : issues_(&issues) {}

    void add(const trace::Failed& failure, const UnfinishedLaunches& unfinished,
             const Surroundings& around);
    void error_was_read();
    void launch_succeeded(const trace::Launched& launch);
    void copy_succeeded() { last_failure_.reset(); }

    /// Reports the launches that were never made up for.
    void finish(const Surroundings& around);

    /// The failure that a non-zero exit may be owed to: no launch or copy has succeeded since.
    [[nodiscard]] std::optional<Issue> last_failure(const Surroundings& around) const;

    /// How many failures were not reported.
    [[nodiscard]] std::size_t handled() const { return handled_; }

private:
    struct RejectedLaunch {
        trace::Failed failure;
        bool was_noticed = false;
        bool is_latest = true;
    };

    void report(const trace::Failed& failure, const std::function<Issue()>& explain);
    void report_unchecked_allocation(const std::string& consequence, const Surroundings& around);

    Issues* issues_;
    std::vector<RejectedLaunch> rejected_;
    std::optional<trace::Failed> failed_allocation_;
    std::optional<trace::Failed> last_failure_;
    std::size_t handled_ = 0;
    bool has_sticky_error_ = false;
};

}  // namespace gpudiag::watch
