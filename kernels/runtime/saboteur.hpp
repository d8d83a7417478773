#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "kernels/base/dtype.hpp"
#include "kernels/base/fault.hpp"
#include "kernels/runtime/backend.hpp"
#include "kernels/runtime/launch_plan.hpp"

namespace gpudiag {

/// What is known about the values of a result.
struct Provenance {
    const SmMap* sms = nullptr;
    Part part;
    std::string_view unit;  ///< The part of the multiprocessors that made them, where that is one.
    bool approximate = false;  ///< No exact answer exists, so only a large error can be told.
};

/// Values of a result as they lie on the device, before they are copied back.
struct Output {
    std::byte* data = nullptr;
    std::size_t size = 0;
    Dtype type = Dtype::fp32;
    std::byte* buffer_end = nullptr;
    Provenance provenance;
};

/// Makes the mistake that `--inject` names, where a real one would happen. `Device` asks it at
/// each such place; with no fault it changes nothing. All threads of a job share one.
class Saboteur {
public:
    explicit Saboteur(std::optional<Fault> fault) : fault_(std::move(fault)) {}

    /// Whether the fault has found a place to happen.
    [[nodiscard]] bool struck() const { return struck_; }

    /// True, and counted as struck, if this is the fault. For those that only one workload has.
    bool strikes(FaultKind kind);

    /// The operands to upload instead of these, or nothing.
    template <class T>
    std::vector<T> spoil_operands(std::span<const T> values);

    /// May hang, crash or be refused a launch. Returns how many of the units to run.
    std::size_t before_work(Backend& backend, const Work& work);

    /// May damage the values on the device. Returns how many bytes of them to copy back.
    std::size_t before_download(Backend& backend, const Output& output);

    /// May make one bit of `memory` stick at 1. It is called after the memory was written.
    void after_storing(Backend& backend, std::span<std::uint64_t> memory);

    /// May damage what a copy has just delivered to the host.
    void after_copying(std::span<std::byte> arrived);

private:
    [[nodiscard]] bool is(FaultKind kind) const { return fault_ && fault_->kind == kind; }
    void spoil_tiles(Backend& backend, const Output& output);

    std::optional<Fault> fault_;
    std::optional<SmId> chosen_sm_;
    std::atomic<bool> struck_ = false;
};

}  // namespace gpudiag
