#include "lib/platform/exit_status.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

namespace gpudiag {

ExitStatus exit_status_of(int status) {
    if (WIFEXITED(status)) {
        return {.how = fmt::format("exited with status {}", WEXITSTATUS(status)),
                .is_success = WEXITSTATUS(status) == 0};
    }
    const int signal = WTERMSIG(status);
    constexpr std::array outside{SIGKILL, SIGTERM, SIGINT,  SIGHUP,
                                 SIGQUIT, SIGXCPU, SIGUSR1, SIGUSR2};
    const bool from_outside = std::ranges::find(outside, signal) != outside.end();
    return {.how = fmt::format("was ended by signal {} ({})", signal, strsignal(signal)),
            .from_outside = from_outside,
            .has_crashed = !from_outside};
}

}  // namespace gpudiag
