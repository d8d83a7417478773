#include "lib/platform/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <sstream>
#include <vector>

#include "lib/platform/host.hpp"
#include "lib/platform/system.hpp"
#include "lib/platform/windows/win32.hpp"

namespace gpudiag {
namespace {

using win32::handle_of;
using win32::require;

/// Where a worker finds the two handles of its channel.
constexpr const char* channel_variable = "GPUDIAG_CHANNEL";

/// Two pipes make a channel, since a handle that waits in a read could not be written to.
struct Pipe {
    Pipe() {
        std::array<int, 2> ends{-1, -1};
        _pipe(ends.data(), 1U << 20U, _O_BINARY | _O_NOINHERIT);
        reading = FileHandle(ends[0], "pipe");
        writing = FileHandle(ends[1], "pipe");
    }

    FileHandle reading;
    FileHandle writing;
};

std::intptr_t inheritable(const FileHandle& end) {
    SetHandleInformation(handle_of(end.number()), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    return _get_osfhandle(end.number());
}

/// Windows closes it when this process ends, however that happens, and kills the workers in it.
HANDLE& job_of_workers() {
    static HANDLE job = [] {
        auto* const made = CreateJobObjectW(nullptr, nullptr);
        JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        require(made != nullptr && SetInformationJobObject(made, JobObjectExtendedLimitInformation,
                                                           &limits, sizeof limits) != 0,
                "CreateJobObject");
        return made;
    }();
    return job;
}

/// The process is in the job from its start, so that there is no moment at which it could be left.
PROCESS_INFORMATION start_worker() {
    SIZE_T bytes = 0;
    InitializeProcThreadAttributeList(nullptr, 1, 0, &bytes);
    std::vector<std::byte> memory(bytes);
    auto* const attributes = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(memory.data());
    require(InitializeProcThreadAttributeList(attributes, 1, 0, &bytes) != 0, "CreateProcess");
    const std::unique_ptr<_PROC_THREAD_ATTRIBUTE_LIST, decltype(&DeleteProcThreadAttributeList)>
        owner(attributes, DeleteProcThreadAttributeList);

    // Whatever a library prints in the worker must stay out of the record on standard output.
    STARTUPINFOEXW start{.StartupInfo = {.cb = sizeof start,
                                         .dwFlags = STARTF_USESTDHANDLES,
                                         .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
                                         .hStdOutput = GetStdHandle(STD_ERROR_HANDLE),
                                         .hStdError = GetStdHandle(STD_ERROR_HANDLE)},
                         .lpAttributeList = attributes};
    std::wstring command = L"gpudiag " + std::filesystem::path(worker_argument).native();
    PROCESS_INFORMATION started{};
    require(UpdateProcThreadAttribute(attributes, 0, PROC_THREAD_ATTRIBUTE_JOB_LIST,
                                      static_cast<void*>(&job_of_workers()), sizeof(HANDLE),
                                      nullptr, nullptr) != 0 &&
                CreateProcessW(own_executable().c_str(), command.data(), nullptr, nullptr, TRUE,
                               EXTENDED_STARTUPINFO_PRESENT | CREATE_NEW_PROCESS_GROUP, nullptr,
                               nullptr, &start.StartupInfo, &started) != 0,
            "CreateProcess");
    return started;
}

std::atomic<bool> was_interrupted = false;

/// Windows ends a process whose console is being closed as soon as this returns.
BOOL WINAPI note_interruption(DWORD /*event*/) {
    was_interrupted = true;
    return TRUE;
}

/// Bytes, or the end of the other side.
bool has_news(int channel) {
    DWORD bytes = 0;
    return channel >= 0 &&
           (PeekNamedPipe(handle_of(channel), nullptr, 0, nullptr, &bytes, nullptr) == 0 ||
            bytes > 0);
}

}  // namespace

WorkerProcess::WorkerProcess() {
    Pipe to_worker;
    Pipe from_worker;
    SetEnvironmentVariableA(channel_variable, fmt::format("{} {}", inheritable(to_worker.reading),
                                                          inheritable(from_worker.writing))
                                                  .c_str());
    const PROCESS_INFORMATION started = start_worker();
    CloseHandle(started.hThread);
    handle_ = win32::OwnedHandle(started.hProcess, CloseHandle);
    pid_ = static_cast<int>(started.dwProcessId);
    channel_ = Channel(std::move(from_worker.reading), std::move(to_worker.writing));
}

WorkerProcess::~WorkerProcess() { kill(); }

void WorkerProcess::update() {
    if (DWORD status = 0; !exit_status_ && WaitForSingleObject(handle_.get(), 0) == WAIT_OBJECT_0 &&
                          GetExitCodeProcess(handle_.get(), &status) != 0) {
        exit_status_ = exit_status_of(static_cast<int>(status));
    }
}

void WorkerProcess::kill() const { TerminateProcess(handle_.get(), 1); }

Channel attach_to_supervisor() {
    // Its group spares it Ctrl+C, and this Ctrl+Break: the supervisor says when a worker ends.
    SetConsoleCtrlHandler(note_interruption, TRUE);
    std::intptr_t incoming = -1;
    std::intptr_t outgoing = -1;
    std::istringstream(environment_variable(channel_variable)) >> incoming >> outgoing;
    const auto adopt = [](std::intptr_t handle) {
        return FileHandle(_open_osfhandle(handle, _O_BINARY), "open_osfhandle");
    };
    return {adopt(incoming), adopt(outgoing)};
}

EventWaiter::EventWaiter() { SetConsoleCtrlHandler(note_interruption, TRUE); }

EventWaiter::~EventWaiter() { SetConsoleCtrlHandler(note_interruption, FALSE); }

Seconds EventWaiter::wait(std::span<const int> channels) {
    // Windows cannot wait for several plain pipes at once, so they are looked at in turn.
    for (const Stopwatch waited;
         waited.elapsed() < tick && std::ranges::none_of(channels, has_news);) {
        Sleep(2);
    }
    if (was_interrupted) {
        interruption_ = SIGINT;
    }
    return std::min(since_last_wait_.lap(), longest_tick);
}

void die_by(int signal) {
    std::exit(128 + signal);  // NOLINT(concurrency-mt-unsafe): the console gets its code page back.
}

}  // namespace gpudiag
