#include "lib/platform/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <system_error>
#include <vector>

namespace gpudiag {
namespace {

/// Where a worker finds its channel.
constexpr int channel_number = 3;

Channel channel_through(FileHandle socket) {
    FileHandle copy(fcntl(socket.number(), F_DUPFD_CLOEXEC, channel_number + 1), "fcntl");
    return {std::move(socket), std::move(copy)};
}

sigset_t watched_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGINT, SIGTERM, SIGCHLD}) {
        sigaddset(&signals, signal);
    }
    return signals;
}

}  // namespace

WorkerProcess::WorkerProcess() {
    std::array<int, 2> ends{-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    channel_ = channel_through(FileHandle(ends[0], "socketpair"));
    const FileHandle theirs(ends[1], "socketpair");

    // Whatever a library prints in the worker must stay out of the record on standard output.
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, theirs.number(), channel_number);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    std::string name = "gpudiag";
    std::string argument(worker_argument);
    const std::array<char*, 3> arguments{name.data(), argument.data(), nullptr};
    // This is the running program even if its file has been replaced since.
    const int error =
        posix_spawn(&pid_, "/proc/self/exe", &files, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) {
        throw std::system_error(error, std::generic_category(), "posix_spawn");
    }
}

WorkerProcess::~WorkerProcess() { kill(); }

void WorkerProcess::update() {
    int status = 0;
    while (!exit_status_ && waitpid(pid_, &status, WNOHANG | WUNTRACED | WCONTINUED) == pid_) {
        stopped_ = WIFSTOPPED(status);
        if (WIFEXITED(status) || WIFSIGNALED(status)) {
            exit_status_ = exit_status_of(status);
        }
    }
}

void WorkerProcess::kill() const {
    if (!exit_status_) {
        ::kill(pid_, SIGKILL);
    }
}

Channel attach_to_supervisor() {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "gpudiag");
    const sigset_t signals = watched_signals();
    sigprocmask(SIG_UNBLOCK, &signals, nullptr);
    fcntl(channel_number, F_SETFD, FD_CLOEXEC);
    return channel_through(FileHandle(channel_number, "fcntl"));
}

EventWaiter::EventWaiter() {
    // If whoever started us ignores SIGCHLD, a worker's status would be thrown away.
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
    const sigset_t signals = watched_signals();
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    signals_ = FileHandle(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC), "signalfd");
}

EventWaiter::~EventWaiter() {
    const sigset_t signals = watched_signals();
    sigprocmask(SIG_UNBLOCK, &signals, nullptr);
}

Seconds EventWaiter::wait(std::span<const int> channels) {
    std::vector<pollfd> sources{{.fd = signals_.number(), .events = POLLIN}};
    for (const int channel : channels) {
        sources.push_back({.fd = channel, .events = POLLIN});
    }
    poll(sources.data(), sources.size(), tick.count());
    signalfd_siginfo signal{};
    while (read(signals_.number(), &signal, sizeof signal) == sizeof signal) {
        if (signal.ssi_signo != SIGCHLD) {
            interruption_ = signal.ssi_signo;
        }
    }
    return std::min(since_last_wait_.lap(), longest_tick);
}

void die_by(int signal) {
    static_cast<void>(std::signal(signal, SIG_DFL));
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    static_cast<void>(std::raise(signal));
    std::_Exit(128 + signal);  // The first process of a container is immune to its own signals.
}

}  // namespace gpudiag
