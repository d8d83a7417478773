#include "apps/agent/watcher.hpp"

#include "apps/agent/queries.hpp"
#include "lib/base/overloaded.hpp"
#include "lib/base/sticky_errors.hpp"

namespace gpudiag::agent {
namespace {

using namespace std::chrono_literals;

/// What a scan is taken to cost: a launch, and reading at the speed of a middling card.
Seconds cost_of_scan(std::uint64_t bytes) {
    return 8us + Seconds(static_cast<double>(bytes) / 500e9);
}

trace::StreamId id_of(CUstream stream, const trace::Call& call) {
    constexpr unsigned thread_shift = 48;
    const auto handle = std::bit_cast<trace::StreamId>(stream);
    return stream == CU_STREAM_PER_THREAD ? handle + (trace::StreamId{call.thread} << thread_shift)
                                          : handle;
}

trace::Launched shape_of(const LaunchRequest& request) {
    return {.grid = request.grid, .block = request.block, .shared_bytes = request.shared_bytes};
}

}  // namespace

std::int64_t now_ns() { return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count(); }

Watcher::Watcher(const Driver& driver, Recorder& recorder, trace::AgentSettings settings)
    : driver_(&driver),
      recorder_(&recorder),
      settings_(std::move(settings)),
      contexts_(driver, recorder),
      memory_(driver, recorder, contexts_, settings_.poison),
      arguments_(driver, recorder, memory_.allocations()),
      examiner_(driver, recorder, settings_),
      scan_budget_(settings_.fingerprint_all ? 200ms : 12ms,
                   settings_.fingerprint_all ? 0 : 0.015) {}

bool Watcher::is_capturing(std::optional<CUstream> stream) const {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return has_captured_ && stream &&
           (driver_->is_capturing(*stream, &status) != CUDA_SUCCESS ||
            status != CU_STREAM_CAPTURE_STATUS_NONE);
}

trace::Location Watcher::location_of(const CopyEnd& end) const {
    if (const AllocationPtr allocation = memory_.allocations().find(end.address)) {
        return {trace::Space::device, allocation->memory.id,
                end.address - allocation->memory.address, end.pitch};
    }
    if (end.address == 0) {
        return {end.is_array ? trace::Space::device : trace::Space::none};
    }
    return {.space = memory_kind(*driver_, end.address).space, .pitch = end.pitch};
}

trace::Copied Watcher::copy_of(const CopyRequest& request) const {
    return {.from = location_of(request.from),
            .to = location_of(request.to),
            .row_bytes = request.row_bytes,
            .rows = request.rows,
            .stated = request.stated};
}

/// A blocking download first waits for the kernels before it. The agent does that waiting itself,
/// so that their time is not taken for the copy's.
void Watcher::before_copy(const CopyRequest& request, trace::Call call) {
    const trace::Copied copy = copy_of(request);
    if (!copy.is_download()) {
        return;
    }
    const AllocationPtr source = memory_.allocations().find(request.from.address);
    if (source && source->is_guard_unchecked && scan_budget_.try_spend(cost_of_scan(0))) {
        memory_.check_guard(source, request.stream);
    }
    call.start_ns = now_ns();
    if (!request.is_asynchronous && driver_->wait_for_stream(request.stream) == CUDA_SUCCESS) {
        call.duration_ns = now_ns() - call.start_ns;
        collect();
        recorder_->write(trace::Waited{call, id_of(request.stream, call)});
    }
}

Entered Watcher::enter(const Request& request, trace::Call call) {
    Entered entered;
    std::visit(
        Overloaded{
            [&](const AllocationRequest& allocation) {
                entered.is_captured = is_capturing(allocation.stream);
                entered.asked =
                    entered.is_captured ? MemoryWatcher::Asked{} : memory_.add_guard(allocation);
            },
            [&](const ReleaseRequest& release) {
                entered.released = memory_.before_release(
                    release, !is_capturing(release.stream.value_or(CU_STREAM_LEGACY)));
            },
            [&](const CopyRequest& copy) {
                entered.is_captured = is_capturing(copy.stream);
                if (!entered.is_captured) {
                    before_copy(copy, call);
                }
            },
            [&](const LaunchRequest& launch) { entered.is_captured = is_capturing(launch.stream); },
            [&](const CaptureRequest& /*capture*/) { has_captured_ = true; },
            [&](const UnloadRequest& /*unload*/) { arguments_.forget_kernels(); },
            [](const auto& /*other*/) {}},
        request);
    return entered;
}

/// Whole buffers while the budget lasts. After that a launch that must be scanned has only the
/// start of what its pointers point at, and any other has nothing.
bool Watcher::choose_windows(std::vector<ScanTarget>& targets, bool is_new_kernel) {
    std::uint64_t bytes = 0;
    for (const ScanTarget& target : targets) {
        bytes += target.allocation->memory.bytes;
    }
    const bool is_whole = scan_budget_.try_spend(cost_of_scan(bytes));
    constexpr std::uint64_t window = std::uint64_t{256} << 10U;
    for (ScanTarget& target : targets) {
        target.bytes.begin = is_whole ? 0 : target.bytes.begin;
        target.bytes.end =
            is_whole ? target.bytes.end : std::min(target.bytes.end, target.bytes.begin + window);
    }
    return is_whole || is_new_kernel || settings_.fingerprint_all;
}

void Watcher::launched(const LaunchRequest& request, trace::Call call, const char* symbol) {
    trace::Launched launch = shape_of(request);
    ArgumentReader::Arguments arguments;
    if (request.function != nullptr) {
        arguments = arguments_.read(request, symbol, launch);
    }
    call.place = arguments.is_new_kernel ? recorder_->place() : recorder_->place_if_early();
    launch.call = call;
    launch.id = ++last_operation_;
    launch.stream = id_of(request.stream, call);

    std::vector<ScanTarget>& targets = arguments.targets;
    for (const ScanTarget& target : targets) {
        target.allocation->is_guard_unchecked = true;
    }
    targets.resize(std::min(targets.size(), trace::most_scanned_buffers));
    const Context context =
        choose_windows(targets, arguments.is_new_kernel) ? contexts_.current() : Context();
    const std::optional<Scanner::Slot> slot =
        context.scanner ? context.scanner->reserve() : std::nullopt;
    launch.will_be_scanned = slot.has_value();
    recorder_->write(launch);
    if (slot) {
        std::erase_if(targets, [&](const ScanTarget& target) {
            return target.allocation->context != context.handle;
        });
        context.scanner->scan(*slot, launch.id, std::move(targets), request.stream);
    }
}

void Watcher::succeeded(const Request& request, const Entered& entered, trace::Call call,
                        const char* symbol) {
    if (entered.is_captured) {
        return;
    }

    std::visit(
        Overloaded{
            [&](const AllocationRequest& allocation) {
                call.place = allocation.stream ? recorder_->place_if_early() : recorder_->place();
                memory_.allocated(allocation, entered.asked, call);
            },
            [&](const ReleaseRequest& /*release*/) {
                collect();
                for (const trace::BufferId buffer : entered.released) {
                    recorder_->write(trace::Freed{call, buffer});
                }
            },
            [&](const CreateRequest& create) { memory_.created(create); },
            [&](const MapRequest& map) { memory_.mapped(map); },
            [&](const AccessRequest& access) {
                call.place = recorder_->place_if_early();
                memory_.access_changed(access, call);
            },
            [&](const CopyRequest& copy) {
                trace::Copied event = copy_of(copy);
                // Most findings come from downloads, which take longer than a stack anyway.
                constexpr std::size_t for_downloads = 20'000;
                event.call = call;
                event.call.place = event.is_download() ? recorder_->place_if_early(for_downloads)
                                                       : recorder_->place_if_early();
                event.id = ++last_operation_;
                event.stream = id_of(copy.stream, call);
                examiner_.record(event, copy);
            },
            [&](const LaunchRequest& launch) { launched(launch, call, symbol); },
            [&](const WaitRequest& wait) {
                collect();
                recorder_->write(trace::Waited{call, id_of(wait.stream, call), wait.for_all});
            },
            [&](trace::Fact fact) { recorder_->write(trace::Noted{call, fact}); },
            [](const auto& /*other*/) {}},
        request);
}

void Watcher::describe_attempt(const Request& request, const Entered& entered, const char* symbol,
                               trace::Failed& into) {
    if (is_sticky(into.status)) {
        memory_.note_sticky_error();
    } else if (const auto* launch = std::get_if<LaunchRequest>(&request)) {
        into.launch = shape_of(*launch);
        into.launch.kernel = recorder_->name(symbol != nullptr ? symbol : "");
        // With any other status, the function's handle may be what was wrong.
        constexpr std::array of_the_shape{CUDA_ERROR_INVALID_VALUE,
                                          CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
                                          CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE};
        if (launch->function != nullptr && std::ranges::count(of_the_shape, into.status) > 0) {
            arguments_.read(*launch, symbol, into.launch);
            into.most_threads = function_attribute(*driver_, launch->function,
                                                   CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
            into.most_shared_bytes = function_attribute(
                *driver_, launch->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
        }
        contexts_.current();  // So that the trace names the device.
    } else if (const auto* copy = std::get_if<CopyRequest>(&request)) {
        into.copy = copy_of(*copy);
    } else if (std::holds_alternative<AllocationRequest>(request)) {
        into.bytes = entered.asked.bytes * entered.asked.rows;
        std::size_t total = 0;
        driver_->memory_info(&into.free_bytes, &total);
        contexts_.current();
    }
}

void Watcher::context_ends(CUcontext context) {
    memory_.context_ends(context);
    arguments_.forget_kernels();
}

}  // namespace gpudiag::agent
