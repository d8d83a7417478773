#pragma once

#include <set>

#include "apps/agent/contexts.hpp"
#include "apps/agent/requests.hpp"

namespace gpudiag::agent {

/// Follows allocations from start to end: adds their guard zones, poisons them, and has a last look
/// at them before they are freed.
class MemoryWatcher {
public:
    /// What the program asked for, before the agent added to it.
    struct Asked {
        std::uint64_t bytes = 0;
        std::uint64_t rows = 1;
    };

    using Released = FixedList<trace::BufferId, 16>;

    MemoryWatcher(const Driver& driver, Recorder& recorder, Contexts& contexts,
                  trace::Poison poison)
        : driver_(&driver), recorder_(&recorder), contexts_(&contexts), poison_(poison) {}

    [[nodiscard]] const Allocations& allocations() const { return allocations_; }

    /// Raises the size in the call's own arguments. That this works is not documented, so
    /// `allocated` asks the driver whether it did.
    Asked add_guard(const AllocationRequest& request);
    void allocated(const AllocationRequest& request, Asked asked, const trace::Call& call);

    void created(const CreateRequest& request);
    void mapped(const MapRequest& request);
    void access_changed(const AccessRequest& request, const trace::Call& call);

    /// Returns the buffers, which are no longer followed. No scan may be added to a graph.
    Released before_release(const ReleaseRequest& request, bool may_scan);
    void context_ends(CUcontext context);

    /// After such an error no scan finishes, so none is waited for.
    void note_sticky_error() { has_sticky_error_ = true; }

    /// Queues a check of the guard zone, if a launch has had the buffer since the last one.
    void check_guard(const AllocationPtr& allocation, CUstream stream);

private:
    void follow(Memory memory, trace::Allocated event, std::optional<CUstream> stream);

    const Driver* driver_;
    Recorder* recorder_;
    Contexts* contexts_;
    trace::Poison poison_;
    Allocations allocations_;
    std::atomic<bool> has_sticky_error_ = false;

    std::mutex mutex_;
    /// Only new memory may be poisoned, and not what is mapped for a second time.
    std::set<CUmemGenericAllocationHandle> never_mapped_;
    std::vector<Range> awaiting_access_;
};

}  // namespace gpudiag::agent
