#include "apps/gpudiag/commands/command.hpp"

namespace gpudiag {
namespace {

Invocation invoke_check(const Descriptor& check, const Arguments& arguments,
                        const CommonOptions& options) {
    Invocation invocation = invocation_of(
        plan_jobs(check, Params(check.parameters, arguments), read_settings(options)), options);
    if (check.conclude != nullptr) {
        invocation.conclude = check.conclude;
    }
    invocation.view = check.group == Group::reports ? View::setup : View::check;
    return invocation;
}

}  // namespace

Command command_of(const Descriptor& check) {
    return {.name = check.name,
            .question = check.question,
            .group = check.group,
            .examples = check.examples,
            .parameters = check.parameters,
            .default_device = check.default_device,
            .faults = check.faults,
            .has_timeline = check.has_timeline,
            .invoke = std::bind_front(invoke_check, std::cref(check))};
}

}  // namespace gpudiag
