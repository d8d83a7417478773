#include "checks/sm_sweep/descriptor.hpp"

#include "checks/sm_sweep/run.hpp"
#include "kernels/sm_sweep/units.hpp"
#include "lib/base/text.hpp"

namespace gpudiag::sm_sweep {
namespace {

Parameter unit_parameter() {
    std::vector<std::string> choices{"all"};
    choices.insert(choices.end(), unit_names.begin(), unit_names.end());
    Parameter parameter =
        choice_parameter("unit", choices, "Which to test: " + list_of(choices, "or"));
    parameter.placeholder = "NAME";
    return parameter;
}

std::string title(const Params& params) {
    const std::string unit = params.text("unit");
    return "of " + (unit == "all" ? "every unit" : unit) + ", " +
           count_of(params.count("rounds"), "round");
}

/// For a card of 256 multiprocessors.
Footprint footprint(const Params& /*params*/, std::size_t /*threads*/) {
    return {.host_bytes = 80e6, .device_bytes = 40e6};
}

}  // namespace

const Descriptor& descriptor() {
    using enum FaultKind;
    static const Descriptor sm_sweep{
        .name = "sm-sweep",
        .question = "Is one multiprocessor at fault, and in which unit?",
        .group = Group::hardware,
        .examples = {"gpudiag sm-sweep", "gpudiag sm-sweep --unit tensor-bf16 --rounds 1000",
                     "gpudiag sm-sweep --inject faulty-sm:5:fp64"},
        .parameters = {unit_parameter(),
                       count_parameter("rounds", "8", "Sets of operands for each unit")},
        .faults = {bit_flip, not_run, tail_unwritten, short_copy, out_of_bounds, launch_rejected,
                   faulty_sm, intermittent, hang, crash},
        .selftest = {{"rounds", "1"}},
        .report = Arguments{},
        .quick = Arguments{{"rounds", "2"}},
        .title = title,

        .footprint = footprint,
        .run = run,
    };
    return sm_sweep;
}

}  // namespace gpudiag::sm_sweep
