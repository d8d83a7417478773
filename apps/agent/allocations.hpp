#pragma once

#include <cuda.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "apps/agent/scan_request.hpp"

namespace gpudiag::agent {

struct Allocation {
    Memory memory;
    CUcontext context = nullptr;
    std::atomic<bool> is_guard_unchecked = false;  ///< A launch has had it since its last scan.

    /// It must not be freed under a scan. `scan_stream` is null if they are on several streams.
    std::atomic<int> pending_scans = 0;
    std::atomic<CUstream> scan_stream = nullptr;
};

using AllocationPtr = std::shared_ptr<Allocation>;

/// The program's live allocations on the device.
class Allocations {
public:
    /// How large a guard zone an allocation gets, which is 0 once they would take too much memory.
    [[nodiscard]] std::uint32_t guard_for(std::uint64_t bytes) const;

    /// It gives the memory its number.
    AllocationPtr add(Memory memory, CUcontext context);

    /// The one that has the address, or ends there; or null.
    [[nodiscard]] AllocationPtr find(std::uint64_t address) const;

    /// These remove and return those that begin in the range, and those of the context.
    std::vector<AllocationPtr> take(Range addresses);
    std::vector<AllocationPtr> take(CUcontext context);

private:
    using Map = std::map<std::uint64_t, AllocationPtr>;

    template <class Test>
    std::vector<AllocationPtr> take_if(Map::iterator begin, Map::iterator end, Test test);

    mutable std::mutex mutex_;
    Map by_address_;
    trace::BufferId last_id_ = 0;
    std::atomic<std::uint64_t> guard_cost_ = 0;
    std::atomic<std::uint64_t> lowest_ = UINT64_MAX;  ///< These two spare most words the lock.
    std::atomic<std::uint64_t> highest_ = 0;
};

}  // namespace gpudiag::agent
