#include "kernels/runtime/cuda_backend.hpp"

#include <fmt/format.h>

#include <bit>
#include <thread>

#include "kernels/runtime/basic_kernels.hpp"
#include "kernels/runtime/cuda_check.hpp"

namespace gpudiag {
namespace {

struct Destroy {
    void operator()(cudaStream_t stream) const { static_cast<void>(cudaStreamDestroy(stream)); }
    void operator()(cudaEvent_t event) const { static_cast<void>(cudaEventDestroy(event)); }
};
using OwnedStream = std::unique_ptr<CUstream_st, Destroy>;
using OwnedEvent = std::unique_ptr<CUevent_st, Destroy>;

OwnedStream make_stream(int device) {
    check(cudaSetDevice(device), "cudaSetDevice");
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
    return OwnedStream(stream);
}

OwnedEvent make_event() {
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event), "cudaEventCreate");
    return OwnedEvent(event);
}

class CudaBackend final : public Backend {
public:
    explicit CudaBackend(DeviceFacts facts)
        : facts_(std::move(facts)), stream_(make_stream(facts_.id.index.value_or(0))) {}

    [[nodiscard]] const DeviceFacts& facts() const override { return facts_; }
    [[nodiscard]] Stream stream() const override { return stream_.get(); }

    [[nodiscard]] std::unique_ptr<Backend> fork() const override {
        return std::make_unique<CudaBackend>(facts_);
    }

    [[nodiscard]] std::size_t free_bytes() const override {
        std::size_t free = 0;
        std::size_t total = 0;
        check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
        return free;
    }

    std::byte* allocate(std::size_t bytes) override {
        void* memory = nullptr;
        check(cudaMalloc(&memory, bytes), "cudaMalloc");
        return static_cast<std::byte*>(memory);
    }

    void release(std::byte* memory) override { check(cudaFree(memory), "cudaFree"); }

    // Pinning only saves time, so a refusal is forgotten. A sticky error returns with the next
    // call.
    bool pin(std::span<const std::byte> memory) override {
        static_cast<void>(cudaHostRegister(const_cast<std::byte*>(memory.data()), memory.size(),
                                           cudaHostRegisterDefault));
        return cudaGetLastError() == cudaSuccess;
    }

    void unpin(const std::byte* memory) noexcept override {
        static_cast<void>(cudaHostUnregister(const_cast<std::byte*>(memory)));
        static_cast<void>(cudaGetLastError());
    }

    void fill(std::span<std::byte> memory, std::uint32_t word) override {
        launch_fill(stream(), {reinterpret_cast<std::uint32_t*>(memory.data()), memory.size() / 4},
                    word);
        check(cudaStreamSynchronize(stream()), "cudaStreamSynchronize");
    }

    void upload(std::byte* to, std::span<const std::byte> from) override {
        copy(to, from.data(), from.size(), cudaMemcpyHostToDevice);
    }

    void download(std::span<std::byte> to, const std::byte* from) override {
        copy(to.data(), from, to.size(), cudaMemcpyDeviceToHost);
    }

    void begin() override { check(cudaEventRecord(start_.get(), stream()), "cudaEventRecord"); }

    Seconds finish() override {
        check(cudaEventRecord(stop_.get(), stream()), "cudaEventRecord");
        check(cudaEventSynchronize(stop_.get()), "cudaEventSynchronize");
        float milliseconds = 0;
        check(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()),
              "cudaEventElapsedTime");
        return std::chrono::duration<float, std::milli>(milliseconds);
    }

    void launch_empty(LaunchShape shape) override { launch_nothing(stream(), shape); }

    void block_for_ever() override {
        const auto sleep = [](void* /*unused*/) {
            while (true) {
                std::this_thread::sleep_for(std::chrono::hours(1));
            }
        };
        check(cudaLaunchHostFunc(stream(), sleep, nullptr), "cudaLaunchHostFunc");
        check(cudaStreamSynchronize(stream()), "cudaStreamSynchronize");
    }

private:
    void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) const {
        check(cudaMemcpyAsync(to, from, bytes, kind, stream()), "cudaMemcpyAsync");
        check(cudaStreamSynchronize(stream()), "cudaStreamSynchronize");
    }

    DeviceFacts facts_;
    OwnedStream stream_;
    OwnedEvent start_ = make_event();
    OwnedEvent stop_ = make_event();
};

DeviceFacts describe(int index) {
    cudaDeviceProp card{};
    check(cudaGetDeviceProperties(&card, index), "cudaGetDeviceProperties");
    const auto attribute = [index](cudaDeviceAttr which) {
        int value = 0;
        check(cudaDeviceGetAttribute(&value, which, index), "cudaDeviceGetAttribute");
        return value;
    };
    int driver = 0;
    check(cudaDriverGetVersion(&driver), "cudaDriverGetVersion");
    return {.id = {.index = index,
                   .name = card.name,
                   .uuid = uuid_text(std::bit_cast<Uuid>(card.uuid)),
                   .pci = fmt::format("{:04x}:{:02x}:{:02x}.0", card.pciDomainID, card.pciBusID,
                                      card.pciDeviceID)},
            .compute_capability = (card.major * 10) + card.minor,
            .driver_cuda_version = driver,
            .sms = static_cast<std::size_t>(card.multiProcessorCount),
            .clock_hz = 1e3 * attribute(cudaDevAttrClockRate),
            .fp64_slowdown = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio),
            .largest_launch = {.blocks = static_cast<std::size_t>(card.maxGridSize[0]),
                               .threads = static_cast<std::size_t>(card.maxThreadsPerBlock)},
            .largest_grid = {static_cast<std::size_t>(card.maxGridSize[0]),
                             static_cast<std::size_t>(card.maxGridSize[1]),
                             static_cast<std::size_t>(card.maxGridSize[2])},
            .total_bytes = card.totalGlobalMem,
            .cache_bytes = static_cast<std::size_t>(card.l2CacheSize),
            .shared_bytes = std::max(card.sharedMemPerBlock, card.sharedMemPerBlockOptin),
            .compute_mode = static_cast<ComputeMode>(attribute(cudaDevAttrComputeMode)),
            .has_watchdog = attribute(cudaDevAttrKernelExecTimeout) != 0,
            .shares_host_memory = card.integrated != 0};
}

}  // namespace

std::vector<DeviceFacts> list_cuda_devices() {
    int count = 0;
    check(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
    std::vector<DeviceFacts> devices;
    devices.reserve(count);
    for (int index = 0; index < count; ++index) {
        devices.push_back(describe(index));
    }
    return devices;
}

std::unique_ptr<Backend> open_cuda_device(const DeviceFacts& facts) {
    auto backend = std::make_unique<CudaBackend>(facts);
    backend->begin();
    backend->launch_empty({});
    backend->finish();
    return backend;
}

std::string cuda_runtime_version() { return cuda_version_text(CUDART_VERSION); }

}  // namespace gpudiag
