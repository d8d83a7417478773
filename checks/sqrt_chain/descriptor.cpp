#include "checks/sqrt_chain/descriptor.hpp"

#include <fmt/format.h>

#include "checks/files/user_arrays.hpp"
#include "checks/sqrt_chain/examination.hpp"
#include "checks/sqrt_chain/inputs.hpp"
#include "checks/sqrt_chain/request.hpp"
#include "kernels/base/text.hpp"

namespace gpudiag::sqrt_chain {
namespace {

std::vector<Parameter> parameters() {
    return {
        count_parameter("n", "300000", "How many values"),
        count_parameter("depth", "21", "How many roots of each, one inside the other",
                        {.most = 1024}),
        choice_parameter("dtype", {"fp32", "fp64"}, "The values' type"),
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

std::vector<Case> cases(const Params& params) {
    params.keep_apart("exhaustive", {"n", "depth", "data", "input", "result"});
    params.keep_apart("input", {"data"});
    params.keep_apart("result", {"data", "block-size", "grid"});
    for (const std::string flag : {"exhaustive", "fast-math"}) {
        if (params.flag(flag) && params.text("dtype") == "fp64") {
            throw UsageError("--" + flag + " exists for fp32 alone");
        }
    }
    return {{.name = params.given("result") ? "result" : "sqrt-chain",
             .params = params,
             .source = source_of(params, "input", "result")}};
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
        .cases = cases,
        .footprint = footprint,
        .run = examine,
    };
    return sqrt_chain;
}

}  // namespace gpudiag::sqrt_chain
