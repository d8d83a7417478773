#include "kernels/runtime/telemetry.hpp"

#if GPUDIAG_WITH_NVML

#include <nvml.h>

#include <array>

#include "kernels/runtime/shared_library.hpp"

namespace gpudiag {
namespace {

/// Calls an NVML function if this driver has it, and says whether it answered.
#define GPUDIAG_NVML(name, ...) \
    succeeds(nvml_.find<decltype(name)>(#name) __VA_OPT__(, ) __VA_ARGS__)

template <class Function, class... Arguments>
bool succeeds(Function* function, Arguments... arguments) {
    return function != nullptr && function(arguments...) == NVML_SUCCESS;
}

class Nvml final : public Telemetry {
public:
    /// By UUID, since NVML and CUDA number the GPUs differently. CUDA does not say whether its
    /// device is a MIG instance, so both spellings are tried.
    Nvml(SharedLibrary nvml, const std::string& uuid) : nvml_(std::move(nvml)) {
        const std::string as_mig = "MIG" + uuid.substr(3);
        found_ = GPUDIAG_NVML(nvmlInit_v2) &&
                 (GPUDIAG_NVML(nvmlDeviceGetHandleByUUID, uuid.c_str(), &gpu_) ||
                  GPUDIAG_NVML(nvmlDeviceGetHandleByUUID, as_mig.c_str(), &gpu_));
    }

    [[nodiscard]] bool found() const { return found_; }

    [[nodiscard]] std::optional<std::string> driver_version() const override {
        std::array<char, text_size> text{};
        return known<std::string>(GPUDIAG_NVML(nvmlSystemGetDriverVersion, text.data(), text_size),
                                  text.data());
    }

    [[nodiscard]] std::optional<std::string> serial() const override {
        std::array<char, text_size> text{};
        return known<std::string>(GPUDIAG_NVML(nvmlDeviceGetSerial, gpu_, text.data(), text_size),
                                  text.data());
    }

    [[nodiscard]] std::optional<bool> persistence_mode() const override {
        nvmlEnableState_t mode{};
        const bool answered = GPUDIAG_NVML(nvmlDeviceGetPersistenceMode, gpu_, &mode);
        return known<bool>(answered, mode == NVML_FEATURE_ENABLED);
    }

    [[nodiscard]] PowerState power_state() const override {
        nvmlPstates_t state{};
        const bool answered = GPUDIAG_NVML(nvmlDeviceGetPerformanceState, gpu_, &state);
        return {
            .sm_clock_mhz = clock(NVML_CLOCK_SM),
            .memory_clock_mhz = clock(NVML_CLOCK_MEM),
            .performance_state = known<unsigned>(answered && state != NVML_PSTATE_UNKNOWN, state)};
    }

    [[nodiscard]] std::optional<unsigned> compute_processes() const override {
        std::array<nvmlProcessInfo_t, 256> processes{};
        auto count = static_cast<unsigned>(processes.size());
        return known<unsigned>(
            GPUDIAG_NVML(nvmlDeviceGetComputeRunningProcesses_v3, gpu_, &count, processes.data()),
            count);
    }

private:
    static constexpr unsigned text_size = 96;

    template <class T, class Value>
    static std::optional<T> known(bool answered, const Value& value) {
        return answered ? std::optional<T>(value) : std::nullopt;
    }

    [[nodiscard]] std::optional<unsigned> clock(nvmlClockType_t which) const {
        unsigned mhz = 0;
        return known<unsigned>(GPUDIAG_NVML(nvmlDeviceGetClockInfo, gpu_, which, &mhz), mhz);
    }

    SharedLibrary nvml_;
    nvmlDevice_t gpu_{};
    bool found_ = false;
};

}  // namespace
}  // namespace gpudiag

#endif

namespace gpudiag {

std::unique_ptr<Telemetry> open_telemetry([[maybe_unused]] const DeviceId& device) {
#if GPUDIAG_WITH_NVML
    auto library = device.uuid.empty() ? std::nullopt : SharedLibrary::open("libnvidia-ml.so.1");
    if (library) {
        if (auto nvml = std::make_unique<Nvml>(*std::move(library), device.uuid); nvml->found()) {
            return nvml;
        }
    }
#endif
    return std::make_unique<Telemetry>();
}

}  // namespace gpudiag
