#pragma once

#include "lib/base/time.hpp"
#include "lib/replay/replay.hpp"
#include "lib/trace/trace_file.hpp"
#include "lib/watch/fingerprints.hpp"
#include "lib/watch/python/arguments.hpp"
#include "lib/watch/python/journal.hpp"
#include "lib/watch/state/origins.hpp"

/// What the rules find, as one struct for each kind. policy.cpp gives each its verdict, and words/
/// its sentences.
namespace gpudiag::watch::facts {

/// A copy that does not fit the buffer at one of its ends.
struct OversizedCopy {
    trace::Call call;
    BufferInfo buffer;
    std::uint64_t reach = 0;
};

/// Any failure but a kernel's error.
struct FailedCall {
    enum class Sequel : std::uint8_t {
        handled,        ///< It is kept only in case the program now ends with an error.
        doubtful,       ///< Nothing shows that it was handled, or that work was lost.
        work_lost,      ///< What it was to do was never done.
        unnoticed,      ///< The same, and the program never asked for the error.
        pointer_used,   ///< The memory that it did not give went to `user` or `user_call`.
        ended_program,  ///< Nothing succeeded after it, and the program ended as `exit` says.
    };
    trace::Failed failure;
    trace::DeviceUsed device;
    Sequel sequel = Sequel::handled;
    std::optional<OversizedCopy> oversized;
    LaunchPtr user;
    trace::Call user_call;
    std::string exit;
    std::optional<python::Exception> exception;  ///< With `exit`.
};

/// `failure` was only the first call to report it.
struct KernelError {
    trace::Failed failure;
    std::vector<LaunchPtr> suspects;
    bool had_unset_buffer = false;
};

struct GuardWritten {
    BufferInfo buffer;
    std::uint64_t bytes = 0;
    bool is_before_start = false;
    LaunchPtr launch;       ///< Null if any of several may have done it.
    LaunchPtr last_writer;  ///< Before that.
};

/// The same for the spare bytes after a tensor.
struct TensorOverrun {
    LaunchPtr launch;
    std::size_t parameter = 0;
    std::uint64_t tensor_bytes = 0;
    std::uint64_t bytes = 0;
};

struct WrongArgumentType {
    LaunchPtr launch;
    python::Argument argument;
};

/// A tensor that is not contiguous goes to a kernel that is not told how it lies.
struct UntoldStrides {
    LaunchPtr launch;
    python::Argument argument;
};

enum class SizeMistake : std::uint8_t { element_count, pointer_size, narrower_type };

struct ShortCopy {
    SizeMistake mistake = SizeMistake::element_count;
    CopiedPart part;
    BufferInfo buffer;
    LaunchPtr launch;  ///< That needs, or wrote, all of the buffer; or null.
    /// The copy has as bytes the very number that the kernel has as elements, or values that depend
    /// on the rest came back.
    bool is_proven = false;
};

/// Poison came back in a download. The counts are of elements.
struct Unwritten {
    enum class Shape : std::uint8_t { all, tail, ends, border, row_ends, scattered };
    enum class Reason : std::uint8_t { unknown, grid_too_small, no_block_index, atomics, intended };
    CopyPtr download;
    BufferInfo buffer;
    LaunchPtr writer;
    Shape shape = Shape::scattered;
    Reason reason = Reason::unknown;
    std::uint64_t total = 0;
    std::uint64_t unwritten = 0;
    std::uint64_t head = 0;     ///< Unwritten at the start.
    std::uint64_t width = 0;    ///< Of a row.
    std::uint64_t written = 0;  ///< Of each row, or before a tail.
    bool is_short_pattern = false;
    bool is_filled_later = false;
    bool may_be_filled_later = false;
};

/// A launch used memory that nothing had set.
struct UnsetRead {
    Origin origin;
    bool has_come_back = false;  ///< A download has values that were made from it.
};

struct NonFinite {
    CopyPtr download;
    std::uint64_t count = 0;
    std::shared_ptr<const Origin> origin;
};

struct NeverDownloaded {
    BufferInfo buffer;
    LaunchPtr writer;
    CopyPtr upload_after;
    bool is_benchmark = false;
};

enum class Certainty : std::uint8_t { possible, likely, certain };

/// A launch, a copy, one of PyTorch's operators, or else an allocation or a release in a stream.
struct Operation {
    LaunchPtr launch;
    CopyPtr copy;
    std::optional<trace::TensorAccess> tensor;  ///< The operator's.
    trace::Call call;
    bool writes = false;
};

/// Two streams use one buffer with nothing to order them.
struct Unordered {
    BufferInfo buffer;
    Operation earlier;
    Operation later;
    Certainty certainty = Certainty::possible;  ///< That they meet in a byte which one writes.
    /// The last time that the same two calls met. A trial holds these back, because the time that a
    /// kernel takes to be compiled and loaded can put the first two in order.
    std::array<Operation, 2> latest{earlier, later};
    bool may_be_warm_up = false;  ///< Before the capture of a graph. Its values are thrown away.

    /// If one of the two is an operator, the other is this kernel of the user's own.
    [[nodiscard]] const Launch* launch_beside_operator() const {
        if (earlier.tensor) {
            return later.launch.get();
        }
        return later.tensor ? earlier.launch.get() : nullptr;
    }
};

/// One of PyTorch's operators, and what it does with a tensor.
struct TensorUser {
    trace::Call call;
    trace::TensorUse use = trace::TensorUse::reads;
};

/// The two use the same bytes, with nothing to order them.
struct UnorderedOperators {
    TensorUser earlier;
    TensorUser later;
    bool is_later_on_host = false;
    bool may_be_warm_up = false;

    /// Right programs write to scratch memory from two streams. A new tensor is nobody's scratch.
    [[nodiscard]] bool may_be_harmless() const {
        return may_be_warm_up ||
               (earlier.use != trace::TensorUse::reads && later.use == trace::TensorUse::writes);
    }
};

/// It ran while its thread captured a graph, and is not in that graph.
struct EscapedCapture {
    LaunchPtr launch;
};

/// The host may read it before it has arrived, which no call would show.
struct AsyncDownload {
    CopyPtr first;
    bool has_other_sites = false;
};

/// What a launch whose values were not the CPU's gave when it was made again, many times.
enum class Retry : std::uint8_t { not_made, still_differs, matches_cpu, varies };

/// What the CPU found inside a kernel. Without a mistake, it is how far the results are from exact.
struct Replayed {
    LaunchPtr launch;
    std::shared_ptr<const replay::Replay> replay;
    std::optional<replay::Mistake> mistake;
    std::string pci;  ///< Of the GPU that it ran on.
    Retry retry = Retry::not_made;

    template <class Mistake>
    [[nodiscard]] const Mistake* as() const {
        return mistake ? std::get_if<Mistake>(&*mistake) : nullptr;
    }
};

/// The program fetched a sum more than once whose last bits depend on the order of atomics.
struct VaryingSum {
    LaunchPtr launch;
    std::shared_ptr<const replay::Replay> replay;
    replay::UnorderedSum sum;
    std::string exit;  ///< Set if the program then gave up, and nothing else explains that.
};

struct Pauses {
    std::size_t count = 0;
    std::optional<trace::Call> slower_call;
    Seconds after_pause{};
    Seconds when_busy{};
    std::size_t samples_after_pause = 0;
    std::size_t samples_when_busy = 0;
};

struct RunsAgree {
    std::size_t runs = 0;
    bool has_downloads = false;
    bool launches_differ = false;
};

/// `step` is where the difference that reached the host began.
struct RunsDiffer {
    enum class Reason : std::uint8_t {
        upload,
        arguments,
        other_calls,
        unseen_input,
        unplaced,
        atomics,
        clock,
        unexplained,  ///< By the launch's own code.
        unset_memory,
        unset_input,
    };
    Reason reason = Reason::unplaced;
    std::optional<StepFingerprint> step;
    std::size_t number = 0;  ///< Among its thread's steps of that kind, from 1.
    Distance distance;
    DifferenceSize on_host = DifferenceSize::large;
    /// Nothing before it differed, or could have unseen; and neither the poison nor its code can.
    bool is_sole_source = false;
    trace::BufferId unset_buffer = 0;
};

struct Hang {
    Seconds after{};
    std::vector<trace::BusyThread> threads;
    std::vector<LaunchPtr> suspects;
    bool has_live_process = false;
    bool has_called_cuda = false;
    std::optional<python::Place> in_python;
};

struct ProgramFailed {
    std::string exit;
    bool has_crashed = false;
    bool is_child = false;  ///< Of the program that was named, which itself ended well.
    std::string work;
    bool has_clean_downloads = false;  ///< There was poison, and none came back.
    std::optional<python::Exception> exception;
};

struct NotJudged {
    enum class Reason : std::uint8_t {
        no_cupti,
        other_profiler,
        incomplete_trace,
        no_calls,
        no_work,
        unfinished,
        nothing_seen,
        named_tensors,
        interrupted,
    };
    Reason reason = Reason::no_calls;
    std::string circumstance;  ///< How the program ended, or how much work it did.
    std::vector<LaunchPtr> suspects;
};

using Any = std::variant<FailedCall, KernelError, OversizedCopy, GuardWritten, ShortCopy, Unwritten,
                         UnsetRead, NonFinite, NeverDownloaded, Unordered, AsyncDownload, Replayed,
                         VaryingSum, Pauses, RunsAgree, RunsDiffer, Hang, ProgramFailed, NotJudged,
                         TensorOverrun, WrongArgumentType, UntoldStrides, UnorderedOperators,
                         EscapedCapture, python::NonFiniteOrigin, python::WrongOperator,
                         python::JudgedCall, python::Remark>;

}  // namespace gpudiag::watch::facts
