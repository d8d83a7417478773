#pragma once

#include <cuda.h>

#include <optional>
#include <variant>

#include "lib/trace/events.hpp"

/// The arguments of CUDA's many functions, brought into a few forms. A stream is never null here:
/// the default one is named as the legacy or the per-thread stream.
namespace gpudiag::agent {

struct AllocationRequest {
    CUdeviceptr* address = nullptr;
    /// These point at the call's own arguments. The driver reads them after the agent has.
    std::size_t* bytes = nullptr;
    std::size_t* rows = nullptr;  ///< Of a pitched allocation, whose `bytes` are those of a row.
    std::size_t* pitch = nullptr;
    std::optional<CUstream> stream;
};

struct ReleaseRequest {
    Range addresses;
    std::optional<CUstream> stream;
};

/// The three steps by which the virtual memory functions make new memory usable.
struct CreateRequest {
    CUmemGenericAllocationHandle* handle = nullptr;
};

struct MapRequest {
    Range addresses;
    CUmemGenericAllocationHandle handle = 0;
};

struct AccessRequest {
    Range addresses;
    std::span<const CUmemAccessDesc> access;
};

struct CopyEnd {
    CUdeviceptr address = 0;  ///< 0 for a memset's source, and for an array.
    std::uint64_t pitch = 0;
    bool is_array = false;
};

struct CopyRequest {
    CopyEnd from;
    CopyEnd to;
    std::uint64_t row_bytes = 0;
    std::uint64_t rows = 1;
    bool has_even_rows = true;  ///< There are no gaps between the slices of a 3-D copy.
    trace::Direction stated = trace::Direction::unstated;
    CUstream stream = nullptr;
    bool is_asynchronous = false;
};

struct LaunchRequest {
    CUfunction function = nullptr;  ///< Null for a graph, and in a call to the runtime.
    trace::Extents grid{};
    trace::Extents block{};
    std::uint32_t shared_bytes = 0;
    CUstream stream = nullptr;
    void** arguments = nullptr;
    void** extra = nullptr;
};

struct WaitRequest {
    CUstream stream = nullptr;  ///< Null for an event, and for the whole context.
    bool for_all = false;
};

struct CaptureRequest {};

struct UnloadRequest {};

using Request = std::variant<std::monostate, AllocationRequest, ReleaseRequest, CreateRequest,
                             MapRequest, AccessRequest, CopyRequest, LaunchRequest, WaitRequest,
                             CaptureRequest, UnloadRequest, trace::Fact>;

}  // namespace gpudiag::agent
