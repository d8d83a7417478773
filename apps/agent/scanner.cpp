#include "apps/agent/scanner.hpp"

#include <numeric>

namespace gpudiag::fat_binary {
const void* agent_kernels();
}

namespace gpudiag::agent {
namespace {

/// While another thread captures a graph, waiting and allocating are errors that spoil the capture,
/// unless this thread says that its calls have nothing to do with it.
class OutsideCapture {
public:
    explicit OutsideCapture(const Driver& driver) : driver_(&driver) {
        driver_->exchange_capture_mode(&mode_);
    }
    OutsideCapture(const OutsideCapture&) = delete;
    OutsideCapture& operator=(const OutsideCapture&) = delete;
    ~OutsideCapture() { driver_->exchange_capture_mode(&mode_); }

private:
    const Driver* driver_;
    CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// Enough that a thread has few steps on a small buffer, and that a large one fills the GPU.
unsigned blocks_for(std::uint64_t bytes) {
    constexpr std::uint64_t bytes_for_a_thread = 32;
    return static_cast<unsigned>(
        std::clamp<std::uint64_t>(bytes / bytes_for_a_thread / threads_in_block, 1, 512));
}

template <class Request>
bool launch(const Driver& driver, CUfunction kernel, Request request, unsigned blocks,
            unsigned rows, CUstream stream) {
    void* argument = &request;
    return driver.launch(kernel, blocks, rows, 1, threads_in_block, 1, 1, 0, stream, &argument,
                         nullptr) == CUDA_SUCCESS;
}

}  // namespace

Scanner::Scanner(const Driver& driver, Recorder& recorder)
    : driver_(&driver), recorder_(&recorder), free_slots_(results_->slots.size()) {
    std::iota(free_slots_.rbegin(), free_slots_.rend(), 0);
}

std::unique_ptr<Scanner> Scanner::create(const Driver& driver, Recorder& recorder) {
    auto scanner = std::make_unique<Scanner>(driver, recorder);
    return scanner->start() ? std::move(scanner) : nullptr;
}

bool Scanner::start() {
    const Driver& driver = *driver_;
    const OutsideCapture outside(driver);
    CUmodule module = nullptr;
    return driver.load_module(&module, fat_binary::agent_kernels()) == CUDA_SUCCESS &&
           driver.get_function(&fill_kernel_, module, "gpudiag_fill") == CUDA_SUCCESS &&
           driver.get_function(&scan_kernel_, module, "gpudiag_scan") == CUDA_SUCCESS &&
           driver.create_stream(&own_stream_, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS &&
           driver.allocate(&sums_, sizeof(Results)) == CUDA_SUCCESS &&
           driver.set_bytes(sums_, 0, sizeof(Results), own_stream_) == CUDA_SUCCESS &&
           driver.wait_for_stream(own_stream_) == CUDA_SUCCESS &&
           driver.register_host(results_.get(), sizeof(Results), CU_MEMHOSTREGISTER_DEVICEMAP) ==
               CUDA_SUCCESS &&
           driver.host_on_device(&results_on_device_, results_.get(), 0) == CUDA_SUCCESS;
}

bool Scanner::fill(const FillRequest& request, std::optional<CUstream> stream) {
    const OutsideCapture outside(*driver_);
    const Memory& memory = request.memory;
    const std::uint64_t bytes =
        memory.guard_bytes + (request.poison == trace::Poison::none ? 0 : memory.bytes);
    return launch(*driver_, fill_kernel_, request, blocks_for(bytes), 1,
                  stream.value_or(own_stream_)) &&
           (stream || driver_->wait_for_stream(own_stream_) == CUDA_SUCCESS);
}

std::optional<Scanner::Slot> Scanner::reserve() {
    std::unique_lock lock(mutex_);
    if (free_slots_.empty()) {
        lock.unlock();
        collect();
        lock.lock();
    }
    if (free_slots_.empty()) {
        return std::nullopt;
    }
    const Slot slot = free_slots_.back();
    free_slots_.pop_back();
    return slot;
}

void Scanner::scan(Slot slot, trace::OperationId launch_id, std::vector<ScanTarget> targets,
                   CUstream stream) {
    ScanRequest request{.sums = std::bit_cast<ScanResult*>(sums_) + slot,
                        .on_host = std::bit_cast<ScanResult*>(results_on_device_) + slot};
    std::uint64_t largest = 0;
    for (std::size_t i = 0; i < targets.size(); ++i) {
        Allocation& allocation = *targets[i].allocation;
        request.windows.at(i) = {allocation.memory, targets[i].bytes};
        largest = std::max(
            {largest, targets[i].bytes.size(), 2 * std::uint64_t{allocation.memory.guard_bytes}});
        const bool is_alone = allocation.pending_scans++ == 0;
        allocation.scan_stream = is_alone || allocation.scan_stream == stream ? stream : nullptr;
        allocation.is_guard_unchecked = false;
    }
    const auto rows = static_cast<unsigned>(std::max<std::size_t>(targets.size(), 1));
    const bool is_queued =
        launch(*driver_, scan_kernel_, request, blocks_for(largest), rows, stream);

    const std::scoped_lock lock(mutex_);
    Pending scan{slot, launch_id, std::move(targets)};
    if (is_queued) {
        pending_.push_back(std::move(scan));
    } else {
        finish(scan, nullptr);
    }
}

void Scanner::finish(const Pending& scan, const ScanResult* result) {
    trace::Scanned scanned{.launch = scan.launch};
    for (std::size_t i = 0; i < scan.targets.size(); ++i) {
        const auto& [allocation, bytes] = scan.targets[i];
        if (result != nullptr) {
            scanned.buffers.push_back({allocation->memory.id, bytes.size(),
                                       result->statistics.at(i), result->overrun_bytes.at(i)});
        }
        --allocation->pending_scans;
    }
    if (result != nullptr) {
        recorder_->write(scanned);
    }
    results_->slots.at(scan.slot).finished = 0;
    free_slots_.push_back(scan.slot);
}

void Scanner::collect() {
    const std::scoped_lock lock(mutex_);
    std::erase_if(pending_, [&](const Pending& scan) {
        ScanResult& result = results_->slots.at(scan.slot);
        const bool has_finished =
            std::atomic_ref(result.finished).load(std::memory_order_acquire) != 0;
        if (has_finished) {
            finish(scan, &result);
        }
        return has_finished;
    });
}

}  // namespace gpudiag::agent
