#pragma once

#include <optional>

#include "apps/agent/allocations.hpp"
#include "apps/agent/driver.hpp"
#include "apps/agent/recorder.hpp"

namespace gpudiag::agent {

/// A part of an allocation to scan. Its guard zone is always checked.
struct ScanTarget {
    AllocationPtr allocation;
    Range bytes;
};

/// Runs the agent's kernels in one context. A scan is queued behind the program's own work, and
/// leaves its result in host memory, so that nobody waits for it.
class Scanner {
public:
    using Slot = std::uint32_t;

    /// For the current context. Null if the kernels cannot run there.
    static std::unique_ptr<Scanner> create(const Driver& driver, Recorder& recorder);

    Scanner(const Driver& driver, Recorder& recorder);

    /// Without a stream it has finished when it returns.
    bool fill(const FillRequest& request, std::optional<CUstream> stream);

    /// Room for one result, unless too many scans are under way. It must be given to `scan`.
    std::optional<Slot> reserve();

    void scan(Slot slot, trace::OperationId launch, std::vector<ScanTarget> targets,
              CUstream stream);

    /// Records the scans that have finished. It calls no CUDA function.
    void collect();

private:
    struct Pending {
        Slot slot = 0;
        trace::OperationId launch = 0;
        std::vector<ScanTarget> targets;
    };

    bool start();
    void finish(const Pending& scan, const ScanResult* result);

    const Driver* driver_;
    Recorder* recorder_;
    CUfunction fill_kernel_ = nullptr;
    CUfunction scan_kernel_ = nullptr;
    CUstream own_stream_ = nullptr;
    CUdeviceptr sums_ = 0;
    CUdeviceptr results_on_device_ = 0;

    /// Our own memory and not the driver's, so that it can be read after the context has gone.
    struct alignas(65536) Results {
        std::array<ScanResult, 1024> slots{};
    };
    std::unique_ptr<Results> results_ = std::make_unique<Results>();

    std::mutex mutex_;
    std::vector<Slot> free_slots_;
    std::vector<Pending> pending_;
};

}  // namespace gpudiag::agent
