#pragma once

#include "apps/agent/arguments.hpp"
#include "apps/agent/examiner.hpp"
#include "apps/agent/functions.hpp"
#include "apps/agent/memory_watcher.hpp"

namespace gpudiag::agent {

/// What is carried from the entry of a driver's function to its exit.
struct Entered {
    MemoryWatcher::Asked asked;
    bool is_captured = false;  ///< The work goes into a graph, and does not run now.
    MemoryWatcher::Released released;
};

/// Turns calls to the driver into events, and adds the agent's own work to the program's streams.
/// No lock is held across a call to CUDA that could wait for the GPU, which may in turn be waiting
/// for another of the program's threads.
class Watcher {
public:
    Watcher(const Driver& driver, Recorder& recorder, trace::AgentSettings settings);

    Entered enter(const Request& request, trace::Call call);

    /// `symbol` is the kernel's name, for a launch.
    void succeeded(const Request& request, const Entered& entered, trace::Call call,
                   const char* symbol);

    /// Adds to a failure what was tried.
    void describe_attempt(const Request& request, const Entered& entered, const char* symbol,
                          trace::Failed& into);

    void context_ends(CUcontext context);
    void collect() { contexts_.collect(); }

private:
    [[nodiscard]] bool is_capturing(std::optional<CUstream> stream) const;
    [[nodiscard]] trace::Location location_of(const CopyEnd& end) const;
    [[nodiscard]] trace::Copied copy_of(const CopyRequest& request) const;
    void before_copy(const CopyRequest& request, trace::Call call);
    void launched(const LaunchRequest& request, trace::Call call, const char* symbol);
    bool choose_windows(std::vector<ScanTarget>& targets, bool is_new_kernel);

    const Driver* driver_;
    Recorder* recorder_;
    trace::AgentSettings settings_;
    Contexts contexts_;
    MemoryWatcher memory_;
    ArgumentReader arguments_;
    Examiner examiner_;
    Budget scan_budget_;
    std::atomic<trace::OperationId> last_operation_ = 0;
    std::atomic<bool> has_captured_ = false;
};

std::int64_t now_ns();

}  // namespace gpudiag::agent
