#include "checks/sqrt_chain/descriptor.hpp"

#include <fmt/format.h>

#include "checks/sqrt_chain/inputs.hpp"
#include "checks/sqrt_chain/request.hpp"
#include "checks/sqrt_chain/run.hpp"
#include "checks/sqrt_chain/user_files.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/user_files.hpp"

namespace gpudiag::sqrt_chain {
namespace {

std::vector<Parameter> parameters() {
    return {
        count_parameter("n", "300000", "How many values"),
        count_parameter("depth", "21", "How many roots of each, one inside the other",
                        {.most = 1024}),
        dtype_parameter({"fp32", "fp64"}, "The values' type"),
        choice_parameter("data", data_names,
                         "0, 1, 2, …; any positive numbers; or zeros, subnormals, infinities, NaN "
                         "and negatives"),
        count_parameter("block-size", "256", "Try your own launch: threads in a block",
                        {.least = 0}),
        count_parameter("grid", "", "Try your own launch: blocks in the grid", {.least = 0}),
        flag_parameter("fast-math", "Use the approximate root of --use_fast_math"),
        flag_parameter("exhaustive", "Take one root of each of the 2^32 floats"),
        file_parameter("input", "Your own values, in place of --data"),
        file_parameter("result", "Your own last step: nothing runs, and it is judged"),
    };
}

std::string title(const Params& params) {
    std::string text = params.flag("exhaustive")
                           ? "all 2³² floats"
                           : fmt::format("{}, depth {}", count_of(params.count("n"), "value"),
                                         params.count("depth"));
    for (const char* choice : {"dtype", "data"}) {
        text += params.given(choice) ? ", " + params.text(choice) : "";
    }
    return text + (params.flag("fast-math") ? ", fast math" : "");
}

void validate(const Params& params) {
    params.excludes("exhaustive", {"n", "depth", "data", "input", "result"});
    params.excludes("input", {"data"});
    params.excludes("result", {"data", "block-size", "grid"});
    for (const std::string flag : {"exhaustive", "fast-math"}) {
        if (params.flag(flag) && params.text("dtype") == "fp64") {
            throw UsageError("--" + flag + " exists for fp32 alone");
        }
    }
}

}  // namespace

const Descriptor& descriptor() {
    using enum FaultKind;
    static const Descriptor sqrt_chain{
        .name = "sqrt-chain",
        .question = "Did every element really get computed, to the bit?",
        .examples = {"gpudiag sqrt-chain", "gpudiag sqrt-chain --block-size 4 --grid 65535",
                     "gpudiag sqrt-chain --exhaustive", "gpudiag sqrt-chain --result output.txt"},
        .parameters = parameters(),
        .faults = {bit_flip, nan, not_run, tail_unwritten, short_copy, out_of_bounds,
                   launch_rejected, reduced_precision, faulty_sm, intermittent, hang, crash},
        .selftest = {{"n", "300000"}, {"depth", "3"}},
        .report = Arguments{{"n", "3000000"}, {"data", "random"}},
        .quick = Arguments{},
        .title = title,
        .validate = validate,
        .footprint = footprint,
        .run = run,
        .user_files = {.input = "input",
                       .run_on_inputs = run_on_user_inputs,
                       .result = "result",
                       .verify_result = verify_user_result},
    };
    return sqrt_chain;
}

}  // namespace gpudiag::sqrt_chain
