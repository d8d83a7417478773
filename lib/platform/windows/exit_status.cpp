#include "lib/platform/exit_status.hpp"

#include <fmt/format.h>
#include <windows.h>

namespace gpudiag {
namespace {

/// What `abort` ends a process with.
constexpr DWORD aborted = 3;

/// What Task Manager and taskkill end one with, and what PowerShell's Stop-Process does.
constexpr DWORD killed = 1;
constexpr DWORD stopped = 0xFFFFFFFF;

/// An exception that nothing handled becomes the status, and has both top bits set.
constexpr DWORD first_exception = 0xC0000000;

}  // namespace

ExitStatus exit_status_of(int status) {
    const auto code = static_cast<DWORD>(status);
    if (code == killed || code == stopped || code == STATUS_CONTROL_C_EXIT) {
        return {.how = fmt::format("was ended with status {}", status), .from_outside = true};
    }
    if (code >= first_exception) {
        return {.how = fmt::format("was ended by exception 0x{:08X}{}", code,
                                   code == STATUS_ACCESS_VIOLATION ? " (access violation)" : ""),
                .has_crashed = true};
    }
    return {.how = fmt::format("exited with status {}", code),
            .is_success = code == 0,
            .has_crashed = code == aborted};
}

}  // namespace gpudiag
