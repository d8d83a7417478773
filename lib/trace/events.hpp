#pragma once

#include <string>
#include <variant>

#include "lib/trace/contents.hpp"

/// What the agent records of one process. All but `Named` are copied as bytes.
namespace gpudiag::trace {

/// Each kind of number counts from 1 in a process, and 0 stands for none.
using NameId = std::uint32_t;
using PlaceId = std::uint32_t;
using BufferId = std::uint32_t;
using OperationId = std::uint64_t;  ///< Of a launch or a copy.
using StreamId = std::uint64_t;

/// A text that later events refer to: a function, a kernel, a file or a message.
struct Named {
    NameId id = 0;
    std::string text;
};

struct Frame {
    NameId file = 0;
    std::uint64_t offset = 0;
};

/// A call stack, from the innermost frame outwards.
struct Place {
    PlaceId id = 0;
    FixedList<Frame, 32> frames;
};

enum class Attachment : std::uint8_t { attached, no_cupti, other_profiler };
inline constexpr auto attachment_names = name_list("attached", "no-cupti", "other-profiler");
constexpr Names names_of(Attachment /*tag*/) { return attachment_names; }

/// A process has loaded the agent.

struct Started {
    Attachment attachment = Attachment::attached;
    int driver_cuda_version = 0;
    bool sees_arguments = true;  ///< Drivers tell the sizes of a kernel's from CUDA 12.4 on.
};

struct DeviceUsed {
    int index = 0;
    NameId name = 0;
    std::array<std::uint8_t, 16> uuid{};
    NameId pci = 0;
    int compute_capability = 0;
    std::uint32_t most_shared_bytes = 0;
    bool can_scan = true;  ///< The agent's own kernels could be loaded on it.
};

/// What a call is for.
enum class CallKind : std::uint8_t { other, start_up, allocation, release, copy, launch, wait };
inline constexpr auto call_kind_names =
    name_list("other", "start-up", "allocation", "release", "copy", "launch", "wait");
constexpr Names names_of(CallKind /*tag*/) { return call_kind_names; }

/// A call as the program made it: to the runtime, or else to the driver.
struct Call {
    NameId name = 0;
    std::uint32_t thread = 0;
    PlaceId place = 0;
    std::int64_t start_ns = 0;     ///< On a clock that all processes share.
    std::int64_t duration_ns = 0;  ///< Without the agent's own work.
};

struct Allocated {
    Call call;
    BufferId buffer = 0;
    std::uint64_t bytes = 0;
    std::uint64_t pitch = 0;
    std::uint32_t guard_bytes = 0;
    bool is_poisoned = false;
    bool is_mapping = false;  ///< By cuMemMap, so that an array may go on in the next one.
};

struct Freed {
    Call call;
    BufferId buffer = 0;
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
    Location from;
    Location to;
    std::uint64_t row_bytes = 0;
    std::uint64_t rows = 1;
    Direction stated = Direction::unstated;
    bool will_be_examined = false;

    [[nodiscard]] std::uint64_t bytes() const { return row_bytes * rows; }
    [[nodiscard]] bool is_upload() const { return from.is_host() && to.space == Space::device; }
    [[nodiscard]] bool is_download() const { return from.space == Space::device && to.is_host(); }
};

/// Follows a copy, once its bytes are on the host.
struct Examined {
    OperationId copy = 0;
    Contents contents;
    NameId saved_file = 0;
};

/// `unknown` is an address that CUDA does not know, or a large number.
enum class Target : std::uint8_t { buffer, null, unknown, other_cuda_memory };
inline constexpr auto target_names = name_list("buffer", "null", "unknown", "other-cuda-memory");
constexpr Names names_of(Target /*tag*/) { return target_names; }

/// An argument of a kernel, or 8 bytes of one, that may be a pointer.
struct Pointer {
    std::uint16_t parameter = 0;
    Target target = Target::buffer;
    BufferId buffer = 0;
    std::uint64_t offset = 0;
};

using Extents = std::array<std::uint32_t, 3>;

constexpr std::uint64_t product_of(const Extents& extents) {
    return std::uint64_t{extents[0]} * extents[1] * extents[2];
}

struct Launched {
    Call call;
    OperationId id = 0;
    StreamId stream = 0;
    NameId kernel = 0;  ///< 0 for a graph.
    Extents grid{};
    Extents block{};
    std::uint32_t shared_bytes = 0;
    FixedList<Pointer, 12> pointers;
    FixedList<std::uint64_t, 10> sizes;  ///< The arguments that may be sizes.
    /// Of the arguments without their pointers. Structs are apart, since their padding is random.
    std::uint64_t scalar_hash = 0;
    std::uint64_t struct_hash = 0;
    bool will_be_scanned = false;
};

inline constexpr std::size_t most_scanned_buffers = 8;

/// What a scan found in a buffer, and in its guard zone.
struct ScannedBuffer {
    BufferId buffer = 0;
    std::uint64_t bytes = 0;  ///< As many as were scanned, which may be fewer than it has.
    Statistics statistics;
    std::uint32_t overrun_bytes = 0;  ///< How far past the end something was written.
};

/// A launch has finished, and this is what it left. A scan of guard zones alone follows no launch.
struct Scanned {
    OperationId launch = 0;
    FixedList<ScannedBuffer, most_scanned_buffers> buffers;
};

/// The work of a stream, of the whole device or up to an event has finished.
struct Waited {
    Call call;
    StreamId stream = 0;
    bool for_all = false;
};

enum class Fact : std::uint8_t {
    start_up,
    error_read,  ///< cudaGetLastError or cudaPeekAtLastError gave an error.
    timing,      ///< The program measures times with events.
    printing,    ///< It has a kernel that calls printf.

    other_access,  ///< Data can reach or leave the GPU in a way that is not followed.
};
inline constexpr auto fact_names =
    name_list("start-up", "error-read", "timing", "printing", "other-access");
constexpr Names names_of(Fact /*tag*/) { return fact_names; }

struct Noted {
    Call call;
    Fact fact = Fact::start_up;
};

struct Failed {
    Call call;
    CallKind kind = CallKind::other;
    int status = 0;
    bool is_from_runtime = false;
    NameId reason = 0;  ///< From the driver's log, where it has one.
    NameId status_text = 0;

    /// What was tried, by the kind of call.
    Launched launch;
    std::uint32_t most_threads = 0;  ///< That a block of this kernel can have.
    std::uint32_t most_shared_bytes = 0;
    Copied copy;
    std::uint64_t bytes = 0;
    std::uint64_t free_bytes = 0;
};

using Event = std::variant<Named, Place, Started, DeviceUsed, Allocated, Freed, Copied, Examined,
                           Launched, Scanned, Waited, Noted, Failed>;

}  // namespace gpudiag::trace
