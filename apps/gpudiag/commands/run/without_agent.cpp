// Takes the place of session.cpp on a system for which there is no agent.

#include "apps/gpudiag/commands/run/session.hpp"

namespace gpudiag::run_command {

Outcome watch_program(const Request& /*request*/) {
    Result result = result_of(
        {.cause = Cause::unsupported,
         .summary = "run needs Linux or WSL",
         .evidence = "The library that watches a program from inside is not made for Windows. The "
                     "program was not started.",
         .advice = "build your program in WSL 2, and use gpudiag's Linux package there; or save "
                   "its arrays, and judge them with gpudiag compare"});
    result.verdict = Verdict::error;  // A script must not take it for a pass.
    return {.result = std::move(result)};
}

}  // namespace gpudiag::run_command
