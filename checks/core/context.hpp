#pragma once

#include <any>
#include <functional>
#include <memory>
#include <string>

#include "checks/core/job.hpp"
#include "checks/core/random.hpp"
#include "kernels/runtime/device.hpp"
#include "kernels/runtime/telemetry.hpp"

namespace gpudiag {

/// A device that has been opened, and found to have room for the job.
struct OpenDevice {
    std::unique_ptr<Backend> backend;
    std::unique_ptr<Libraries> libraries;
    std::unique_ptr<Telemetry> telemetry;
    std::size_t free_bytes = 0;
    Seconds driver_start{};
    Seconds context_start{};
};

/// All that a check has while it runs one case.
class Context {
public:
    /// `wait_for_device` throws what keeps the job from the device. `keepsake` outlives the job.
    Context(const Job& job, ThreadPool& pool, Progress& progress, std::any& keepsake,
            std::function<const OpenDevice&()> wait_for_device)
        : job_(&job),
          pool_(&pool),
          keepsake_(&keepsake),
          wait_for_device_(std::move(wait_for_device)),
          tracker_(progress, 0, job.settings.timeout),
          saboteur_(job.settings.fault) {}

    [[nodiscard]] const Job& job() const { return *job_; }
    [[nodiscard]] const Params& params() const { return job_->what.params; }
    [[nodiscard]] const Settings& settings() const { return job_->settings; }
    [[nodiscard]] Random random() const { return Random(settings().seed); }
    [[nodiscard]] ThreadPool& pool() const { return *pool_; }

    /// Names the CPU's work from here on.
    void stage(std::string name) { tracker_.on_host(std::move(name)); }

    /// CUDA starts in the background, and these wait for it: do the CPU's work first.
    [[nodiscard]] const OpenDevice& opened() const { return wait_for_device_(); }
    Device& device();

    /// What the worker's last job left for the next to reuse, if it is a T. It is handed over once.
    template <class T>
    std::shared_ptr<T> take_keepsake() {
        const std::any left = std::exchange(*keepsake_, {});
        const auto* value = std::any_cast<std::shared_ptr<T>>(&left);
        return value != nullptr ? *value : nullptr;
    }

    template <class T>
    void leave_keepsake(std::shared_ptr<T> value) {
        *keepsake_ = std::move(value);
    }

    /// Called after the check returns: throws a deferred error, and amends a result that may not
    /// stand as a pass.
    void finish(Result& result);

    [[nodiscard]] const std::string& host_stage() const { return tracker_.host_stage(); }

private:
    const Job* job_;
    ThreadPool* pool_;
    std::any* keepsake_;
    std::function<const OpenDevice&()> wait_for_device_;
    Tracker tracker_;
    Saboteur saboteur_;
    std::optional<Device> device_;
};

}  // namespace gpudiag
