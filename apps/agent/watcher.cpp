#include "apps/agent/watcher.hpp"

#include "apps/agent/python_link.hpp"
#include "apps/agent/queries.hpp"
#include "lib/base/overloaded.hpp"
#include "lib/base/sticky_errors.hpp"

namespace gpudiag::agent {
namespace {

trace::EventId id_of_event(CUevent event) { return std::bit_cast<trace::EventId>(event); }

CopyRequest copy_in_batch(const BatchRequest& batch, std::size_t index) {
    return {.from = {batch.from[index]},
            .to = {batch.to[index]},
            .row_bytes = batch.bytes[index],
            .stream = batch.stream,
            .is_asynchronous = true};
}

/// What the agent in Python allocates, the program will get later. And PyTorch's allocators ask
/// about the program's events whoever calls them.
bool can_be_hidden(const Request& request) {
    const auto* const wait = std::get_if<WaitRequest>(&request);
    return std::holds_alternative<LaunchRequest>(request) ||
           std::holds_alternative<CopyRequest>(request) ||
           (wait != nullptr && wait->what == trace::Awaited::stream);
}

}  // namespace

Watcher::Watcher(const Driver& driver, Recorder& recorder, const trace::AgentSettings& settings,
                 const std::filesystem::path& folder)
    : driver_(&driver),
      recorder_(&recorder),
      contexts_(driver, recorder, allocations_),
      kernels_(driver, recorder),
      images_(settings.captures_launches),
      capturer_(driver, recorder, {contexts_, allocations_, kernels_, images_}, folder, settings),
      memory_(driver, recorder, contexts_, allocations_, settings.conditions.poison),
      launches_(driver, recorder, contexts_, allocations_, settings.coverage),
      copies_(driver, recorder, contexts_, allocations_, settings),
      graphs_(driver, recorder, kernels_, allocations_, launches_, copies_),
      delayer_(driver, settings.conditions) {}

bool Watcher::is_capturing(std::optional<CUstream> stream) const {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return has_captured_ && stream &&
           (driver_->is_capturing(*stream, &status) != CUDA_SUCCESS ||
            status != CU_STREAM_CAPTURE_STATUS_NONE);
}

void Watcher::begin_operation(CUstream stream, CallEntryState& entry) {
    entry.is_captured = is_capturing(stream);
    if (!entry.is_captured) {
        entry.operation = ++last_operation_;
        delayer_.before_operation(entry.operation, stream);
    }
}

void Watcher::before_copy(const CopyRequest& request) {
    const trace::Copied copy = copies_.copy_of(request);
    if (!copy.is_download()) {
        return;
    }
    const AllocationPtr source = allocations_.find(request.from.address);
    if (source && memory_.needs_guard_check(*source) && launches_.try_spend(cost_of_scan(0))) {
        memory_.check_guard(source, request.stream);
    }
    if (copy.is_asynchronous && copy.to.space == trace::Space::pinned && copy.to.buffer != 0) {
        delayer_.before_download(request);
    }
}

CallEntryState Watcher::enter(const Request& request, const trace::Call& call, const char* symbol) {
    CallEntryState entry{.is_hidden = python::is_hidden() && can_be_hidden(request)};
    if (entry.is_hidden) {
        return entry;
    }
    std::visit(
        Overloaded{
            [&](const AllocationRequest& allocation) {
                entry.is_captured = is_capturing(allocation.stream);
                entry.size = entry.is_captured ? RequestedSize{} : memory_.add_guard(allocation);
            },
            [&](const ReleaseRequest& release) {
                trace::Call placed = call;
                placed.stack = release.stream ? recorder_->stack_if_early() : 0;
                placed.start_ns = now_ns();
                entry.is_captured = is_capturing(release.stream);
                entry.frees_buffer = memory_.before_release(
                    entry.is_captured ? ReleaseRequest{release.addresses} : release, placed,
                    !is_capturing(release.stream.value_or(CU_STREAM_LEGACY)));
                capturer_.before_release(release);
            },
            [&](const CopyRequest& copy) {
                begin_operation(copy.stream, entry);
                if (!entry.is_captured) {
                    before_copy(copy);
                }
            },
            [&](const LaunchRequest& launch) {
                // Loading the agent's kernels may wait for those that run, so it comes first.
                if (allocations_.launches() == 0) {
                    contexts_.current();
                }
                begin_operation(launch.stream, entry);
                entry.capture = entry.is_captured ? 0 : capturer_.before_launch(launch, symbol);
            },
            [&](const CaptureRequest& /*capture*/) { has_captured_ = true; },
            [&](const UnloadRequest& unload) {
                kernels_.forget_handles();
                images_.unloaded(unload);
            },
            [&](const WaitRequest& wait) {
                entry.is_captured =
                    wait.what == trace::Awaited::callback && is_capturing(wait.stream);
            },
            [&](const BatchRequest& batch) { entry.is_captured = is_capturing(batch.stream); },
            [&](const GraphLaunchRequest& graph) {
                entry.is_captured = is_capturing(graph.stream);
            },
            [&](const EventRequest& event) { entry.is_captured = is_capturing(event.stream); },
            [](const auto& /*other*/) {}},
        request);
    return entry;
}

void Watcher::copied(const CopyRequest& request, trace::OperationId id, trace::Call call) {
    // Most findings come from downloads, which take longer than a stack anyway.
    constexpr std::size_t max_stacks_of_downloads = 20'000;
    trace::Copied copy = copies_.copy_of(request);
    call.stack = copy.is_download() ? recorder_->stack_if_early(max_stacks_of_downloads)
                                    : recorder_->stack_if_early();
    python::locate(call, *recorder_);
    copy.call = call;
    copy.id = id;
    copy.stream = id_of(request.stream, call);
    python::note_work(call, copy.stream);
    if (copy.is_download() && !copy.is_asynchronous) {
        collect();
    }
    copies_.record(copy, request);
}

void Watcher::launched(const LaunchRequest& request, const CallEntryState& entry,
                       const trace::Call& call, const char* symbol) {
    const std::vector<ScanTarget> guards = capturer_.after_launch(entry.capture, entry.operation);
    allocations_.count_launch();
    const auto kernel = kernels_.find(request.function, symbol);
    const std::uint64_t earlier = kernel->launches.fetch_add(1, std::memory_order_relaxed);
    const bool is_first = earlier == 0 || entry.capture != 0;
    trace::Launched launch = launch_of(request, kernel.get());
    launch.call = call;
    launch.call.stack = is_first ? recorder_->stack() : recorder_->stack_if_early();
    python::locate(launch.call, *recorder_);
    launch.id = entry.operation;
    launch.stream = id_of(request.stream, call);
    python::note_work(call, launch.stream);
    if (entry.capture != 0) {
        launch.python_arguments = recorder_->name(python::arguments_of_launch());
    }
    if (is_first || launches_.may_scan(call.start_ns, earlier)) {
        std::vector<ScanTarget> targets = launches_.targets_of(launch);
        targets.insert(targets.end(), guards.begin(), guards.end());
        launches_.record(std::move(launch), std::move(targets), request.stream, is_first);
    } else {
        recorder_->write(launch);
    }
}

void Watcher::waited(const WaitRequest& request, const trace::Call& call) {
    collect();
    recorder_->write(trace::HostWaited{call, request.what,
                                       request.what == trace::Awaited::event
                                           ? id_of_event(request.event)
                                           : id_of(request.stream, call)});
}

void Watcher::succeeded(const Request& request, const CallEntryState& entry, trace::Call call,
                        const char* symbol) {
    if (entry.is_captured || entry.is_hidden) {
        return;
    }
    const auto note = [&](trace::Fact fact) { recorder_->write(trace::Noted{call, fact}); };
    std::visit(
        Overloaded{[&](const AllocationRequest& allocation) {
                       call.stack =
                           allocation.stream ? recorder_->stack_if_early() : recorder_->stack();
                       memory_.allocated(allocation, entry.size, call);
                   },
                   [&](const HostAllocationRequest& allocation) {
                       call.stack = recorder_->stack();
                       memory_.allocated(allocation, call);
                   },
                   [&](const ReleaseRequest& release) {
                       if (entry.frees_buffer && !release.stream) {
                           waited({}, call);
                       } else {
                           note(trace::Fact::call);
                       }
                   },
                   [&](const CreateRequest& create) { memory_.created(create); },
                   [&](const MapRequest& map) { memory_.mapped(map); },
                   [&](const AccessRequest& access) {
                       call.stack = recorder_->stack_if_early();
                       memory_.access_changed(access, call);
                   },
                   [&](const HandleRequest& handle) {
                       memory_.handle_changed(handle);
                       note(handle.is_shared ? trace::Fact::unseen_access : trace::Fact::call);
                   },
                   [&](const LimitedPoolRequest& /*pool*/) { memory_.note_limited_pool(); },
                   [&](const SizeRequest& size) { memory_.hide_guard(size); },
                   [&](const CopyRequest& copy) { copied(copy, entry.operation, call); },
                   [&](const BatchRequest& batch) {
                       for (std::size_t index = 0; index < batch.count; ++index) {
                           copied(copy_in_batch(batch, index), ++last_operation_, call);
                           call.duration_ns = 0;
                       }
                   },
                   [&](const UndecodedRequest& /*work*/) {
                       note(trace::Fact::unseen_access);
                       recorder_->write(trace::HostWaited{.what = trace::Awaited::device});
                   },
                   [&](const LaunchRequest& launch) { launched(launch, entry, call, symbol); },
                   [&](const LoadRequest& load) {
                       images_.loaded(load);
                       note(trace::Fact::call);
                   },
                   [&](const LookUpRequest& look_up) {
                       images_.looked_up(look_up);
                       note(trace::Fact::call);
                   },
                   [&](const GraphChangeRequest& change) { graphs_.changed(change); },
                   [&](const GraphLaunchRequest& launch) {
                       allocations_.count_launch();
                       python::note_work(call, id_of(launch.stream, call));
                       graphs_.launched(launch, call, last_operation_);
                   },
                   [&](const StreamCreateRequest& create) {
                       recorder_->write(
                           trace::StreamCreated{id_of(*create.stream, call), create.is_blocking});
                   },
                   [&](const EventRequest& event) {
                       const trace::StreamId stream = id_of(event.stream, call);
                       if (event.is_wait) {
                           recorder_->write(trace::StreamWaited{stream, id_of_event(event.event)});
                       } else {
                           recorder_->write(trace::EventRecorded{id_of_event(event.event), stream});
                       }
                   },
                   [&](const WaitRequest& wait) { waited(wait, call); },
                   [&](const TimingRequest& timing) {
                       note(trace::Fact::timing);
                       for (CUevent event : timing.events) {
                           waited({.what = trace::Awaited::event, .event = event}, {});
                       }
                   },
                   [&](const CaptureRequest& /*capture*/) { note(trace::Fact::capture_begun); },
                   [&](trace::Fact fact) { note(fact); },
                   [](const auto& /*other*/) {}},
        request);
}

void Watcher::describe_attempt(const Request& request, const CallEntryState& entry,
                               const char* symbol, int status, trace::Failed& into) {
    if (is_sticky(status)) {
        return;
    }
    if (const auto* launch = std::get_if<LaunchRequest>(&request)) {
        // With any other status, the function's handle may be what was wrong.
        constexpr std::array of_the_shape{CUDA_ERROR_INVALID_VALUE,
                                          CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
                                          CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE};
        const bool has_kernel =
            launch->function != nullptr && std::ranges::count(of_the_shape, status) > 0;
        into.symbol = recorder_->name(symbol != nullptr ? symbol : "");
        into.launch = launch_of(
            *launch, has_kernel ? kernels_.find(launch->function, symbol).get() : nullptr);
        if (has_kernel) {
            into.max_threads = function_attribute(*driver_, launch->function,
                                                  CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
            into.max_shared_bytes = function_attribute(
                *driver_, launch->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
        }
        contexts_.current();  // So that the trace names the device.
    } else if (const auto* copy = std::get_if<CopyRequest>(&request)) {
        into.copy = copies_.copy_of(*copy);
    } else if (std::holds_alternative<AllocationRequest>(request)) {
        into.bytes = entry.size.bytes * entry.size.rows;
        std::size_t total = 0;
        driver_->memory_info(&into.free_bytes, &total);
    }
}

void Watcher::context_ends(CUcontext context) {
    memory_.context_ends(context);
    kernels_.forget_handles();
}

}  // namespace gpudiag::agent
