#include "checks/core/context.hpp"

#include <stdexcept>

namespace gpudiag {

Device& Context::device() {
    if (!device_) {
        const OpenDevice& open = opened();
        device_.emplace(
            *open.backend, tracker_,
            DeviceServices{
                .pool = pool_, .libraries = open.libraries.get(), .saboteur = &saboteur_});
    }
    return *device_;
}

void Context::finish(Result& result) {
    if (!result.is_right()) {
        return;
    }
    if (device_) {
        device_->finish();
    }
    if (result.compared == 0) {
        throw std::logic_error("a check passed without comparing anything");
    }
    if (settings().fault && !saboteur_.struck()) {
        result = result_of({.cause = Cause::unsupported,
                            .summary = "the fault had nowhere to happen in this case",
                            .evidence = "Nothing was planted, so a pass would show nothing."});
    }
}

}  // namespace gpudiag
