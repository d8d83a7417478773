#include "checks/memory/descriptor.hpp"

#include "checks/memory/copies.hpp"
#include "checks/memory/run.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/memory_share.hpp"

namespace gpudiag::memory {
namespace {

std::string title(const Params& params) {
    const std::string size = params.given("size") ? params.text("size") + ", " : "";
    return size + (params.given("duration") ? "for " + duration_text(params.duration("duration"))
                                            : "patterns and copies");
}

/// The memory under test is sized when it is known what is free.
Footprint footprint(const Params& /*params*/, std::size_t /*threads*/) {
    return {.host_bytes = 2.1 * longest_copy};
}

}  // namespace

const Descriptor& descriptor() {
    using enum FaultKind;
    static const Descriptor memory{
        .name = "memory",
        .question = "Does the GPU's memory keep what it is given, and do copies arrive whole?",
        .group = Group::hardware,
        .examples = {"gpudiag memory", "gpudiag memory --size 4GiB --passes 10",
                     "gpudiag memory --duration 10m --hold 30s"},
        .parameters =
            {size_parameter(),
             count_parameter(
                 "passes", "",
                 "How often to run all the patterns (default 1, or until --duration is up)"),
             duration_parameter("duration", "", "Go on for this long, or until --passes are done"),
             duration_parameter(
                 "hold", "1s",
                 "How long the last pattern of a pass is left alone before it is read")},
        .faults = {faulty_memory, corrupt_transfer, not_run, tail_unwritten, launch_rejected, hang,
                   crash},
        .selftest = {{"size", "8MiB"}, {"hold", "10ms"}},
        .report = Arguments{},
        .quick = Arguments{{"size", "10%"}, {"hold", "0"}},
        .needs_idle_gpu = true,
        .title = title,

        .footprint = footprint,
        .run = run,
    };
    return memory;
}

}  // namespace gpudiag::memory
