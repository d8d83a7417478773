#include "checks/compare/descriptor.hpp"

#include <fmt/format.h>

#include "checks/compare/examination.hpp"
#include "checks/files/user_arrays.hpp"
#include "kernels/base/text.hpp"

namespace gpudiag::compare {
namespace {

Parameter positional(Parameter parameter) {
    parameter.positional = true;
    return parameter;
}

std::vector<Parameter> parameters() {
    Parameter dtype = choice_parameter(
        "dtype",
        {"fp32", "fp64", "fp16", "bf16", "complex64", "complex128", "int8", "int32", "int64"},
        "The type of raw binary and text files");
    dtype.fallback.clear();
    return {
        positional(file_parameter("expected", "The array that you trust")),
        positional(file_parameter("actual", "The array in doubt; - is standard input")),
        real_parameter("rtol", "", "Allow this share of each expected value", 0),
        real_parameter("atol", "", "Allow this much besides", 0),
        count_parameter("ulp", "", "Allow this many units in the last place besides", {.least = 0}),
        dtype,
        {.name = "shape",
         .placeholder = "MxN",
         .help = "The sizes of raw binary files",
         .parse = [](std::string_view text) { return Value(shape_text(parse_shape(text))); }},
        order_parameter(),
    };
}

}  // namespace

const Descriptor& descriptor() {
    static const Descriptor compare{
        .name = "compare",
        .question = "Why do my two arrays differ?",
        .group = Group::tools,
        .examples = {"gpudiag compare cpu.npy gpu.npy",
                     "gpudiag compare cpu.txt gpu.txt --rtol 1e-4",
                     "gpudiag compare cpu.bin gpu.bin --dtype fp32 --shape 512x512"},
        .parameters = parameters(),
        .default_device = "",
        .title =
            [](const Params& params) { return params.text("shape") + " " + params.text("dtype"); },
        .cases =
            [](const Params& params) {
                return std::vector<Case>{
                    {.name = "compare", .params = params, .source = Source::result_files}};
            },
        .footprint = [](const Params& /*params*/, std::size_t /*threads*/) { return Footprint{}; },
        .run = examine,
    };
    return compare;
}

}  // namespace gpudiag::compare
