#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "lib/base/time.hpp"
#include "lib/platform/channel.hpp"
#include "lib/platform/exit_status.hpp"

namespace gpudiag {

/// The only argument of a worker process. It is no part of the interface.
inline constexpr std::string_view worker_argument = "--worker";

/// A fresh copy of this program, as a worker. It is killed with this object.
class WorkerProcess {
public:
    /// Throws `std::system_error`.
    WorkerProcess();
    WorkerProcess(const WorkerProcess&) = delete;
    WorkerProcess& operator=(const WorkerProcess&) = delete;
    ~WorkerProcess();

    [[nodiscard]] int id() const { return pid_; }
    [[nodiscard]] Channel& channel() { return channel_; }

    /// Looks, without waiting, whether it has ended, or been stopped or continued.
    void update();
    [[nodiscard]] const std::optional<ExitStatus>& exit_status() const { return exit_status_; }
    [[nodiscard]] bool is_stopped() const { return stopped_; }

    /// A process that is stuck in the driver may outlive this.
    void kill() const;

private:
    int pid_ = 0;
    std::shared_ptr<void> handle_;  ///< Only on Windows.
    Channel channel_;
    std::optional<ExitStatus> exit_status_;
    bool stopped_ = false;
};

/// For a worker, once: ties its life to its supervisor's, and returns the channel to it.
Channel attach_to_supervisor();

/// While it exists, Ctrl+C and SIGTERM are noted instead of ending the program.
class EventWaiter {
public:
    EventWaiter();
    EventWaiter(const EventWaiter&) = delete;
    EventWaiter& operator=(const EventWaiter&) = delete;
    ~EventWaiter();

    /// Returns when a channel has news, a worker changes state, a signal comes or a tick passes.
    /// The result is the time that passed, less any for which this process was suspended.
    Seconds wait(std::span<const int> channels);

    /// The signal that asked the program to stop.
    [[nodiscard]] std::optional<int> interruption() const { return interruption_; }

private:
    static constexpr std::chrono::milliseconds tick{50};

    /// A longer wait than this was not all waiting: the process was suspended, or starved.
    static constexpr Seconds longest_tick = 5 * tick;

    FileHandle signals_;  ///< Only on Linux.
    Stopwatch since_last_wait_;
    std::optional<int> interruption_;
};

/// Ends the program as the signal would have, so that a shell loop stops too.
[[noreturn]] void die_by(int signal);

}  // namespace gpudiag
