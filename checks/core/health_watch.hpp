#pragma once

#include <cstdint>
#include <mutex>
#include <set>

#include "checks/core/result.hpp"
#include "kernels/runtime/telemetry.hpp"

namespace gpudiag {

/// Keeps track of what the card says about itself while a job runs. For any thread.
class HealthWatch {
public:
    /// `telemetry` must outlive it.
    explicit HealthWatch(Telemetry& telemetry);

    /// Reads the card's state. Long work does so now and then, since a slowdown leaves no trace.
    Vitals look();

    /// Adds what has happened since the last call, which turns a `pass` into a `warn` at worst.
    void amend(Result& result);

private:
    std::mutex mutex_;
    Telemetry* telemetry_;
    ErrorCounts counts_;
    std::set<Brake> slowdowns_;
    bool hardware_slowed_ = false;
};

}  // namespace gpudiag
