#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lib/harness/job_runner.hpp"

namespace gpudiag::test {

/// Keeps the stages that it is told of.
class RecordedProgress final : public Progress {
public:
    void entered(const Stage& stage) override {
        const std::scoped_lock lock(mutex_);
        stages.push_back(stage);
    }
    void opened(const DeviceId& /*device*/) override {}
    void learned(const Environment& /*facts*/) override {}

    std::vector<Stage> stages;

private:
    std::mutex mutex_;
};

/// Runs command lines in this process, on one device that stays open between them.
class CommandFixture {
public:
    explicit CommandFixture(std::string selector = "cpu",
                            std::function<OpenDevice()> open_instead = {},
                            HostShare host = available_on_host())
        : selector_(std::move(selector)), open_instead_(std::move(open_instead)), host_(host) {}

    /// `command` is what follows "gpudiag", with single spaces. Throws `UsageError`.
    std::vector<Result> run(const std::string& command);

    /// For a command with one case.
    Result run_one(const std::string& command);

    /// Fails the test unless every case passes.
    void expect_pass(const std::string& command);

    /// Fails the test unless every case that takes the fault catches it and names it first.
    void expect_caught(const std::string& command, const std::string& fault, Cause cause);

    /// The same for every fault of the check that leaves the process alive.
    void expect_all_caught(const std::string& command);

private:
    std::string selector_;
    std::function<OpenDevice()> open_instead_;
    HostShare host_;
    RecordedProgress progress_;
    std::unique_ptr<JobRunner> runner_;
};

/// The CPU back end with a fault or none, for tests below the level of a check.
struct DeviceFixture {
    explicit DeviceFixture(std::optional<Fault> fault = {}) : injector(std::move(fault)) {}

    RecordedProgress progress;
    StageReporter stages{progress, 0, std::nullopt};
    ThreadPool pool{2};
    FaultInjector injector;
    Device device{
        *open_cpu_backend(), stages, {.pool = &pool, .libraries = nullptr, .injector = &injector}};
};

/// Ends the test, and its process, as skipped.
[[noreturn]] void skip_for_lack_of(const std::string& what);

/// Ends the test as skipped where there is no GPU, or as failed if GPUDIAG_REQUIRE_GPU is set.
void require_gpu();

/// Ends the test as skipped unless the first GPU has so much free.
void require_free_gpu_memory(std::size_t gib);

std::string describe(const Result& result);

}  // namespace gpudiag::test
