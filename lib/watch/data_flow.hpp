#pragma once

#include "lib/watch/buffer.hpp"
#include "lib/watch/issues.hpp"
#include "lib/watch/sequencer.hpp"

namespace gpudiag::watch {

/// Follows what each buffer holds through copies and launches, and raises the issues that show
/// there.
class DataFlow {
public:
    DataFlow(const Catalog& catalog, Issues& issues) : catalog_(&catalog), issues_(&issues) {}

    [[nodiscard]] const Buffers& buffers() const { return buffers_; }

    BufferPtr allocated(const trace::Allocated& allocation) {
        return buffers_.add(allocation, *catalog_);
    }
    void freed(trace::BufferId id);
    void copied(const trace::Copied& copy, const trace::Examined* examined);

    /// Returns how the launch had each buffer.
    std::vector<Use> launched(const LaunchPtr& launch, const trace::Scanned* scan);

    /// `launch` is null for a scan that follows none.
    void check_guards(const trace::Scanned& scan, const LaunchPtr& launch);

    void noted(trace::Fact fact) { facts_.insert(fact); }

    /// `has_ended_well` is false if the process was stopped, and might have done more.
    void finish(bool has_ended_well);

    /// By a download, by a kernel's printf, or through memory that is not followed.
    [[nodiscard]] bool may_have_given_results() const;

private:
    void filled(const trace::Copied& copy, Buffer& buffer, const trace::Examined* examined);
    void downloaded(const trace::Copied& copy, const trace::Examined* examined);
    [[nodiscard]] std::vector<Use> uses_of(const trace::Launched& launch,
                                           const trace::Scanned* scan) const;
    [[nodiscard]] Issue never_downloaded() const;

    const Catalog* catalog_;
    Issues* issues_;
    Buffers buffers_;
    std::set<trace::Fact> facts_;

    std::uint64_t launches_ = 0;
    bool has_upload_ = false;
    bool has_download_ = false;
    std::optional<Use> last_output_;  ///< The last that a scan saw change.
    std::optional<trace::Copied> upload_after_output_;
};

}  // namespace gpudiag::watch
