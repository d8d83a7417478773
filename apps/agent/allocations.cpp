#include "apps/agent/allocations.hpp"

#include <algorithm>

namespace gpudiag::agent {
namespace {

constexpr std::uint64_t kib = 1024;
constexpr std::uint64_t mib = kib * kib;

/// The driver hands out large allocations in steps of 2 MiB, so a guard zone can cost a whole one.
std::uint64_t cost_of_guard(std::uint64_t bytes, std::uint64_t guard) {
    constexpr std::uint64_t step = 2 * mib;
    return bytes + guard <= mib ? guard : round_up(bytes + guard, step) - round_up(bytes, step);
}

}  // namespace

/// A last block of 1,024 threads overruns floats by up to 4 KiB, and a grid of two dimensions by
/// some rows.
std::uint32_t Allocations::guard_for(std::uint64_t bytes) const {
    constexpr std::uint64_t most_cost = 128 * mib;
    constexpr std::uint64_t more_than_any_gpu = mib * mib;
    const std::uint64_t guard = std::clamp(round_up(bytes, kib), 8 * kib, 64 * kib);
    const bool is_affordable = bytes > 0 && bytes < more_than_any_gpu &&
                               guard_cost_ + cost_of_guard(bytes, guard) <= most_cost;
    return is_affordable ? static_cast<std::uint32_t>(guard) : 0;
}

AllocationPtr Allocations::add(Memory memory, CUcontext context) {
    const std::scoped_lock lock(mutex_);
    memory.id = ++last_id_;
    guard_cost_ += cost_of_guard(memory.bytes, memory.guard_bytes);
    lowest_ = std::min(lowest_.load(), memory.address);
    highest_ = std::max(highest_.load(), memory.address + memory.bytes);
    auto allocation = std::make_shared<Allocation>();
    allocation->memory = memory;
    allocation->context = context;
    return by_address_[memory.address] = allocation;
}

AllocationPtr Allocations::find(std::uint64_t address) const {
    if (address < lowest_ || address > highest_) {
        return nullptr;
    }
    const std::scoped_lock lock(mutex_);
    const auto after = by_address_.upper_bound(address);
    if (after == by_address_.begin()) {
        return nullptr;
    }
    const AllocationPtr& allocation = std::prev(after)->second;
    const Memory& memory = allocation->memory;
    // Without a guard zone, the next address may be that of memory which is not followed.
    const std::uint64_t end = memory.address + memory.bytes + (memory.guard_bytes > 0 ? 1 : 0);
    return address < end ? allocation : nullptr;
}

template <class Test>
std::vector<AllocationPtr> Allocations::take_if(Map::iterator begin, Map::iterator end, Test test) {
    std::vector<AllocationPtr> taken;
    while (begin != end) {
        if (const AllocationPtr allocation = (begin++)->second; test(*allocation)) {
            guard_cost_ -= cost_of_guard(allocation->memory.bytes, allocation->memory.guard_bytes);
            by_address_.erase(allocation->memory.address);
            taken.push_back(allocation);
        }
    }
    return taken;
}

std::vector<AllocationPtr> Allocations::take(Range addresses) {
    const std::scoped_lock lock(mutex_);
    return take_if(by_address_.lower_bound(addresses.begin), by_address_.lower_bound(addresses.end),
                   [](const Allocation& /*any*/) { return true; });
}

std::vector<AllocationPtr> Allocations::take(CUcontext context) {
    const std::scoped_lock lock(mutex_);
    return take_if(by_address_.begin(), by_address_.end(),
                   [&](const Allocation& allocation) { return allocation.context == context; });
}

}  // namespace gpudiag::agent
