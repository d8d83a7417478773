#pragma once

#include <string>

namespace gpudiag {

struct ExitStatus {
    std::string how;  ///< Completes "the process …": "was ended by signal 11 (…)".
    bool is_success = false;
    bool from_outside = false;  ///< By a signal that a person, a scheduler or the kernel sends.
    bool has_crashed = false;   ///< By any other signal.
};

/// From what `waitpid` or `GetExitCodeProcess` gives for a process that has ended.
ExitStatus exit_status_of(int status);

}  // namespace gpudiag
