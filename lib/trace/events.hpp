#pragma once

#include <string>
#include <variant>
#include <vector>

#include "lib/base/names.hpp"
#include "lib/trace/contents.hpp"
#include "lib/trace/machine_code.hpp"

/// The facts that the agent records of one process. None of them is an interpretation.
namespace gpudiag::trace {

/// It rises with every change to an event that an older reader would misunderstand.
inline constexpr std::uint32_t format_version = 2;

/// Each kind of number counts from 1 in a process, and 0 stands for none.
using NameId = std::uint32_t;
using StackId = std::uint32_t;
using BufferId = std::uint32_t;
using KernelId = std::uint32_t;
using OperationId = std::uint64_t;  ///< Of a launch or a copy.

/// These are the driver's handles.
using ContextId = std::uint64_t;
using StreamId = std::uint64_t;
using EventId = std::uint64_t;

/// The default stream, which waits for every blocking stream, and makes each wait for it.
inline constexpr StreamId legacy_stream = 1;

/// A graph's nodes are laid out on lanes, counted from 1, which are ordered as streams are.
constexpr StreamId stream_of_lane(std::uint32_t lane) { return (StreamId{1} << 63U) + lane; }

/// A text that later events refer to: a function, a kernel, a file or a message.
struct Named {
    NameId id = 0;
    std::string text;
    GPUDIAG_FIELDS(id, text)
};

struct Frame {
    NameId file = 0;
    std::uint64_t offset = 0;
    GPUDIAG_FIELDS(file, offset)
};

/// From the innermost frame outwards.
struct CallStack {
    StackId id = 0;
    std::vector<Frame> frames;
    GPUDIAG_FIELDS(id, frames)
};

enum class Attachment : std::uint8_t { attached, no_cupti, other_profiler };
inline constexpr auto attachment_names = name_list("attached", "no-cupti", "other-profiler");
constexpr Names names_of(Attachment /*tag*/) { return attachment_names; }

/// A process has loaded the agent.
struct Started {
    std::uint32_t version = 0;
    Attachment attachment = Attachment::attached;
    int driver_cuda_version = 0;
    bool sees_arguments = true;  ///< Drivers tell the sizes of a kernel's from CUDA 12.4 on.
    GPUDIAG_FIELDS(version, attachment, driver_cuda_version, sees_arguments)
};

/// The first use of a context.
struct DeviceUsed {
    ContextId context = 0;
    int index = 0;
    NameId name = 0;
    std::array<std::uint8_t, 16> uuid{};
    NameId pci = 0;
    int compute_capability = 0;
    std::uint32_t max_shared_bytes = 0;
    bool can_scan = true;  ///< The agent's own kernels could be loaded on it.
    GPUDIAG_FIELDS(context, index, name, uuid, pci, compute_capability, max_shared_bytes, can_scan)
};

/// It comes before a kernel's first launch.
struct KernelDescribed {
    KernelId id = 0;
    NameId symbol = 0;
    std::vector<Range> parameters;  ///< Where each lies in `Launched::arguments`.
    Instructions instructions;
    GPUDIAG_FIELDS(id, symbol, parameters, instructions)

    bool operator==(const KernelDescribed&) const = default;
};

/// What a call is for.
enum class CallKind : std::uint8_t { other, start_up, allocation, release, copy, launch, wait };
inline constexpr auto call_kind_names =
    name_list("other", "start-up", "allocation", "release", "copy", "launch", "wait");
constexpr Names names_of(CallKind /*tag*/) { return call_kind_names; }

/// A call as the program made it: to the runtime, or else to the driver. Where one call gives
/// several events, only one of them has its duration.
struct Call {
    NameId name = 0;
    CallKind kind = CallKind::other;
    std::uint32_t thread = 0;
    StackId stack = 0;
    ContextId context = 0;
    std::int64_t start_ns = 0;     ///< On a clock that all processes share.
    std::int64_t duration_ns = 0;  ///< Without the agent's own work.
    NameId place = 0;              ///< Where it was made in Python, as JSON.
    std::uint32_t step = 0;        ///< Of PyTorch's optimiser, from 1.
    GPUDIAG_FIELDS(name, kind, thread, stack, context, start_ns, duration_ns, place, step)
};

/// `pooled` is allocated in a stream. An array may go on from one `mapping` of cuMemMap into the
/// next. The last two are never poisoned, guarded or scanned.
enum class MemoryKind : std::uint8_t { plain, pooled, mapping, managed, pinned };
inline constexpr auto memory_kind_names =
    name_list("plain", "pooled", "mapping", "managed", "pinned");
constexpr Names names_of(MemoryKind /*tag*/) { return memory_kind_names; }

constexpr bool is_scannable(MemoryKind kind) { return kind < MemoryKind::managed; }

/// The program chose its size, and the agent may add a guard zone to that.
constexpr bool is_guardable(MemoryKind kind) { return kind <= MemoryKind::pooled; }

struct Allocated {
    Call call;
    BufferId buffer = 0;
    MemoryKind kind = MemoryKind::plain;
    std::uint64_t address = 0;
    std::uint64_t bytes = 0;
    std::uint64_t pitch = 0;
    StreamId stream = 0;
    std::uint32_t guard_bytes = 0;
    bool is_guarded_before = false;
    bool is_poisoned = false;
    GPUDIAG_FIELDS(call, buffer, kind, address, bytes, pitch, stream, guard_bytes,
                   is_guarded_before, is_poisoned)
};

/// Without a stream, the call waits for the device first.
struct Freed {
    Call call;
    BufferId buffer = 0;
    StreamId stream = 0;
    GPUDIAG_FIELDS(call, buffer, stream)
};

/// `device` includes managed memory, arrays and symbols. A memset copies from `none`.
enum class Space : std::uint8_t { none, device, pageable, pinned };
inline constexpr auto space_names = name_list("none", "device", "pageable", "pinned");
constexpr Names names_of(Space /*tag*/) { return space_names; }

struct Location {
    Space space = Space::none;
    BufferId buffer = 0;
    std::uint64_t offset = 0;
    std::uint64_t pitch = 0;
    GPUDIAG_FIELDS(space, buffer, offset, pitch)

    [[nodiscard]] bool is_host() const {
        return space == Space::pageable || space == Space::pinned;
    }
};

enum class Direction : std::uint8_t { unstated, upload, download };
inline constexpr auto direction_names = name_list("unstated", "upload", "download");
constexpr Names names_of(Direction /*tag*/) { return direction_names; }

struct Copied {
    Call call;
    OperationId id = 0;
    StreamId stream = 0;
    std::uint32_t lane = 0;  ///< 0 unless it is a node of a graph.
    Location from;
    Location to;
    std::uint64_t row_bytes = 0;
    std::uint64_t rows = 1;
    Direction stated = Direction::unstated;
    bool is_asynchronous = false;
    std::uint32_t results_to_come = 0;  ///< So many `Inspected` and `Scanned` will have its id.
    GPUDIAG_FIELDS(call, id, stream, lane, from, to, row_bytes, rows, stated, is_asynchronous,
                   results_to_come)

    [[nodiscard]] std::uint64_t bytes() const { return row_bytes * rows; }
    [[nodiscard]] bool is_upload() const { return from.is_host() && to.space == Space::device; }
    [[nodiscard]] bool is_download() const { return from.space == Space::device && to.is_host(); }

    /// These two are for an upload or a download.
    [[nodiscard]] const Location& host_end() const { return is_download() ? to : from; }
    [[nodiscard]] const Location& device_end() const { return is_download() ? from : to; }

    /// From the first byte at that end to the last, with the gaps between the rows.
    [[nodiscard]] Range span_at(const Location& end) const {
        return {end.offset, end.offset + (rows > 0 ? ((rows - 1) * end.pitch) + row_bytes : 0)};
    }
};

/// The host's end of a copy, once its bytes are there.
struct Inspected {
    OperationId operation = 0;
    Contents contents;
    NameId saved_file = 0;
    GPUDIAG_FIELDS(operation, contents, saved_file)
};

using Extents = std::array<std::uint32_t, 3>;

constexpr std::uint64_t product_of(const Extents& extents) {
    return std::uint64_t{extents[0]} * extents[1] * extents[2];
}

struct Launched {
    Call call;
    OperationId id = 0;
    StreamId stream = 0;
    std::uint32_t lane = 0;  ///< 0 unless it is a node of a graph.
    KernelId kernel = 0;
    Extents grid{};
    Extents block{};
    std::uint32_t shared_bytes = 0;
    std::vector<std::byte> arguments;
    /// The words of the arguments that the driver knows as memory, though no `Allocated` has them.
    /// It is asked only for a launch that is scanned.
    std::vector<std::uint64_t> other_addresses;
    std::uint32_t results_to_come = 0;  ///< So many `Scanned` will have its id.
    NameId python_arguments = 0;        ///< As JSON, for the first launches of the user's kernels.
    GPUDIAG_FIELDS(call, id, stream, lane, kernel, grid, block, shared_bytes, arguments,
                   other_addresses, results_to_come, python_arguments)
};

/// A buffer, a tensor inside one, or a variable that a captured launch may reach.
struct CapturedMemory {
    BufferId buffer = 0;
    NameId variable = 0;
    std::uint64_t address = 0;
    std::uint64_t bytes = 0;
    bool is_tensor = false;
    GPUDIAG_FIELDS(buffer, variable, address, bytes, is_tensor)
};

/// It comes before its launch. The bytes of the windows lie one after another, each from a multiple
/// of `window_alignment`, in two files. Those appear as the GPU gets to the launch, and past it.
struct Captured {
    static constexpr std::uint64_t window_alignment = 16;
    static constexpr std::string_view before_ending = ".before";
    static constexpr std::string_view after_ending = ".after";
    static constexpr std::string_view code_ending = ".code";

    OperationId operation = 0;
    NameId code =
        0;  ///< The file of its module. Without PTX there is none, and nothing else is kept.
    NameId files = 0;                    ///< Their path without the ending.
    std::vector<CapturedMemory> memory;  ///< Both are in the order of their addresses.
    std::vector<Range> windows;
    GPUDIAG_FIELDS(operation, code, files, memory, windows)
};

/// Its nodes follow as launches and copies, if they are recorded.
struct GraphLaunched {
    Call call;
    StreamId stream = 0;
    bool are_nodes_recorded = false;
    GPUDIAG_FIELDS(call, stream, are_nodes_recorded)
};

/// What a scan found in a part of a buffer, and in its guard zones.
struct ScannedBuffer {
    BufferId buffer = 0;
    Range bytes;
    Statistics statistics;
    std::uint32_t overrun_bytes = 0;   ///< How far past the end something was written,
    std::uint32_t underrun_bytes = 0;  ///< and how far before the start.
    Range tensor;  ///< Its addresses, if the guard zone is that of a tensor inside the buffer.
    GPUDIAG_FIELDS(buffer, bytes, statistics, overrun_bytes, underrun_bytes, tensor)
};

/// An operation has finished, and this is what it left. A scan of guard zones alone follows none.
struct Scanned {
    OperationId operation = 0;
    std::vector<ScannedBuffer> buffers;
    GPUDIAG_FIELDS(operation, buffers)
};

/// A tensor that an operator `makes` may get memory that another had before.
enum class TensorUse : std::uint8_t { reads, writes, makes };
inline constexpr auto tensor_use_names = name_list("reads", "writes", "makes");
constexpr Names names_of(TensorUse /*tag*/) { return tensor_use_names; }

struct TensorAccess {
    BufferId buffer = 0;
    Range bytes;
    TensorUse use = TensorUse::reads;
    GPUDIAG_FIELDS(buffer, bytes, use)
};

/// One of PyTorch's operators has returned. It is sure to touch these bytes: in the launches and
/// copies that its thread has just queued, or on the host if it has no stream.
struct OperatorRan {
    Call call;
    StreamId stream = 0;
    std::vector<TensorAccess> accesses;
    GPUDIAG_FIELDS(call, stream, accesses)
};

struct StreamCreated {
    StreamId stream = 0;
    bool is_blocking = true;  ///< It takes turns with the legacy stream.
    GPUDIAG_FIELDS(stream, is_blocking)
};

struct EventRecorded {
    EventId event = 0;
    StreamId stream = 0;
    GPUDIAG_FIELDS(event, stream)
};

/// A stream's later work waits for an event.
struct StreamWaited {
    StreamId stream = 0;
    EventId event = 0;
    GPUDIAG_FIELDS(stream, event)
};

/// With `callback`, the host does not wait, but has a function that the stream will call.
enum class Awaited : std::uint8_t { device, stream, event, callback };
inline constexpr auto awaited_names = name_list("device", "stream", "event", "callback");
constexpr Names names_of(Awaited /*tag*/) { return awaited_names; }

/// The host has learnt that work has finished, by waiting or by asking.
struct HostWaited {
    Call call;
    Awaited what = Awaited::device;
    std::uint64_t handle = 0;  ///< Of the stream or the event.
    GPUDIAG_FIELDS(call, what, handle)
};

enum class Fact : std::uint8_t {
    call,           ///< Only its time matters.
    error_read,     ///< cudaGetLastError or cudaPeekAtLastError gave an error.
    timing,         ///< The program measures times with events.
    printing,       ///< It has a kernel that calls printf.
    unseen_access,  ///< Data can reach or leave the GPU in a way that is not recorded.
    unseen_order,   ///< Streams can wait for each other in a way that is not recorded.
    names_dropped,  ///< There are more texts, or call stacks, than the agent keeps.
    capture_begun,  ///< The thread has begun to capture a stream's work into a graph,
    capture_ended,  ///< or has ended that.
};
inline constexpr auto fact_names =
    name_list("call", "error-read", "timing", "printing", "unseen-access", "unseen-order",
              "names-dropped", "capture-begun", "capture-ended");
constexpr Names names_of(Fact /*tag*/) { return fact_names; }

struct Noted {
    Call call;
    Fact fact = Fact::call;
    GPUDIAG_FIELDS(call, fact)
};

struct Failed {
    Call call;
    int status = 0;
    bool is_from_runtime = false;
    NameId reason = 0;  ///< From the driver's log, where it has one.
    NameId status_text = 0;

    /// What was tried, by the kind of call.
    NameId symbol = 0;
    Launched launch;
    std::uint32_t max_threads = 0;  ///< That a block of this kernel can have.
    std::uint32_t max_shared_bytes = 0;
    Copied copy;
    std::uint64_t bytes = 0;
    std::uint64_t free_bytes = 0;
    GPUDIAG_FIELDS(call, status, is_from_runtime, reason, status_text, symbol, launch, max_threads,
                   max_shared_bytes, copy, bytes, free_bytes)
};

using Event =
    std::variant<Named, CallStack, Started, DeviceUsed, KernelDescribed, Allocated, Freed, Copied,
                 Inspected, Launched, GraphLaunched, Scanned, StreamCreated, EventRecorded,
                 StreamWaited, HostWaited, Noted, Failed, Captured, OperatorRan>;

inline constexpr std::array<std::string_view, std::variant_size_v<Event>> event_names{
    "named",       "stack",   "started",        "device",         "kernel",
    "allocated",   "freed",   "copied",         "inspected",      "launched",
    "graph",       "scanned", "stream-created", "event-recorded", "stream-waited",
    "host-waited", "noted",   "failed",         "captured",       "operator"};

template <class Body, std::size_t Index = 0>
constexpr std::size_t index_of_event() {
    if constexpr (std::is_same_v<Body, std::variant_alternative_t<Index, Event>>) {
        return Index;
    } else {
        return index_of_event<Body, Index + 1>();
    }
}

/// The event of that place in `Event`, with its defaults. `index` must be one of them.
template <std::size_t Index = 0>
Event empty_event(std::size_t index) {
    if constexpr (Index + 1 < std::variant_size_v<Event>) {
        if (index != Index) {
            return empty_event<Index + 1>(index);
        }
    }
    return Event(std::in_place_index<Index>);
}

}  // namespace gpudiag::trace
