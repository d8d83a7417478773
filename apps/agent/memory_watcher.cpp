#include "apps/agent/memory_watcher.hpp"

#include <thread>

#include "apps/agent/queries.hpp"
#include "lib/base/time.hpp"

namespace gpudiag::agent {

MemoryWatcher::Asked MemoryWatcher::add_guard(const AllocationRequest& request) {
    const Asked asked{*request.bytes, request.rows != nullptr ? *request.rows : 1};
    const std::uint64_t bytes = asked.bytes * asked.rows;
    std::uint64_t guard = allocations_.guard_for(bytes);
    // A program that takes all that is free must still get it.
    constexpr std::uint64_t large = std::uint64_t{64} << 20U;
    std::size_t free = 0;
    std::size_t total = 0;
    if (bytes >= large && driver_->memory_info(&free, &total) == CUDA_SUCCESS &&
        bytes + large > free) {
        guard = 0;
    }
    if (request.rows == nullptr) {
        *request.bytes += guard;
    } else if (guard > 0) {
        *request.rows += ceil_div(guard, asked.bytes);
    }
    return asked;
}

void MemoryWatcher::allocated(const AllocationRequest& request, Asked asked,
                              const trace::Call& call) {
    const std::uint64_t pitch = request.pitch != nullptr ? *request.pitch : 0;
    Memory memory{.address = *request.address,
                  .bytes = pitch > 0 ? pitch * asked.rows : asked.bytes};
    const std::uint64_t wanted = pitch > 0 ? pitch * *request.rows : *request.bytes;
    CUdeviceptr base = 0;
    std::size_t size = 0;
    // Where a range is larger than was asked for, it says nothing of what is ours.
    if (driver_->address_range(&base, &size, memory.address) == CUDA_SUCCESS &&
        base == memory.address && size == wanted) {
        constexpr std::uint64_t most_checked = 65536;
        memory.guard_bytes =
            static_cast<std::uint32_t>(std::min(wanted - memory.bytes, most_checked));
    }
    follow(memory, {.call = call, .pitch = pitch}, request.stream);
}

void MemoryWatcher::follow(Memory memory, trace::Allocated event, std::optional<CUstream> stream) {
    const Context context = contexts_->current();
    const MemoryKind kind = memory_kind(*driver_, memory.address);
    if (memory.bytes == 0 || kind.space != trace::Space::device || kind.device != context.device) {
        return;
    }
    const AllocationPtr allocation = allocations_.add(memory, context.handle);
    if (context.scanner && context.scanner->fill({allocation->memory, poison_}, stream)) {
        event.guard_bytes = memory.guard_bytes;
        event.is_poisoned = poison_ != trace::Poison::none;
    }
    event.buffer = allocation->memory.id;
    event.bytes = memory.bytes;
    recorder_->write(event);
}

void MemoryWatcher::created(const CreateRequest& request) {
    const std::scoped_lock lock(mutex_);
    never_mapped_.insert(*request.handle);
}

void MemoryWatcher::mapped(const MapRequest& request) {
    const std::scoped_lock lock(mutex_);
    if (never_mapped_.erase(request.handle) > 0) {
        awaiting_access_.push_back(request.addresses);
    } else {
        awaiting_access_.clear();  // It may be the same memory as one of those, and be written.
    }
}

void MemoryWatcher::access_changed(const AccessRequest& request, const trace::Call& call) {
    const CUdevice device = contexts_->current().device;
    const auto own = std::ranges::find_if(request.access, [&](const CUmemAccessDesc& access) {
        return access.location.type == CU_MEM_LOCATION_TYPE_DEVICE && access.location.id == device;
    });
    const bool may_write =
        own != request.access.end() && own->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    if (!may_write) {
        before_release({request.addresses}, false);
    }
    std::vector<Range> usable;
    {
        const std::scoped_lock lock(mutex_);
        std::erase_if(awaiting_access_, [&](Range mapping) {
            const bool is_inside =
                mapping.begin >= request.addresses.begin && mapping.end <= request.addresses.end;
            if (is_inside && may_write) {
                usable.push_back(mapping);
            }
            return mapping.begin < request.addresses.end && request.addresses.begin < mapping.end;
        });
    }
    for (const Range mapping : usable) {
        follow({.address = mapping.begin, .bytes = mapping.size()},
               {.call = call, .is_mapping = true}, std::nullopt);
    }
}

void MemoryWatcher::check_guard(const AllocationPtr& allocation, CUstream stream) {
    if (!allocation->is_guard_unchecked || allocation->memory.guard_bytes == 0) {
        return;
    }
    const Context context = contexts_->current();
    if (context.handle == allocation->context && context.scanner) {
        if (const auto slot = context.scanner->reserve()) {
            context.scanner->scan(*slot, 0, {{.allocation = allocation}}, stream);
        }
    }
}

MemoryWatcher::Released MemoryWatcher::before_release(const ReleaseRequest& request,
                                                      bool may_scan) {
    {
        const std::scoped_lock lock(mutex_);
        std::erase_if(awaiting_access_, [&](Range mapping) {
            return mapping.begin < request.addresses.end && request.addresses.begin < mapping.end;
        });
    }
    Released buffers;
    for (const AllocationPtr& allocation : allocations_.take(request.addresses)) {
        if (buffers.full()) {
            recorder_->write(trace::Freed{.buffer = allocation->memory.id});
        }
        buffers.push_back(allocation->memory.id);
        if (may_scan) {
            check_guard(allocation, request.stream.value_or(CU_STREAM_LEGACY));
        }
        // The program has waited for its own work, but a scan may read memory that its kernel only
        // had a pointer to. In a hang the scan never ends, hence the limit.
        constexpr Seconds longest_wait{0.5};
        for (const Stopwatch waiting; allocation->pending_scans > 0 && !has_sticky_error_ &&
                                      allocation->scan_stream != request.stream &&
                                      waiting.elapsed() < longest_wait;) {
            contexts_->collect();
            std::this_thread::yield();
        }
    }
    return buffers;
}

void MemoryWatcher::context_ends(CUcontext context) {
    contexts_->forget(context);
    for (const AllocationPtr& allocation : allocations_.take(context)) {
        recorder_->write(trace::Freed{.buffer = allocation->memory.id});
    }
}

}  // namespace gpudiag::agent
