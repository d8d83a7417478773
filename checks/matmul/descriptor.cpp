#include "checks/matmul/descriptor.hpp"

#include <fmt/format.h>

#include "checks/matmul/conclusion.hpp"
#include "checks/matmul/request.hpp"
#include "checks/matmul/run.hpp"
#include "checks/matmul/user_files.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/user_files.hpp"
#include "lib/verify/matmul/bounds.hpp"
#include "lib/verify/matmul/operands.hpp"

namespace gpudiag::matmul {
namespace {

Parameter data_parameter() {
    const std::vector<std::string> kinds(data_names.begin(), data_names.end());
    Parameter parameter =
        choice_parameter("data", kinds, "The values of A and B: " + list_of(kinds, "or"));
    parameter.placeholder = "KIND";
    return parameter;
}

std::vector<Parameter> parameters() {
    std::vector<std::string> dtypes = words_for(operand_types);
    dtypes.emplace_back(name_of(Dtype::fp8_e5m2));
    dtypes.emplace_back("all");
    return {
        count_parameter("n", "2000", "Columns of B and C"),
        count_parameter("m", "", "Rows of A and C").defaulting_to("n"),
        count_parameter("k", "", "Columns of A, and rows of B").defaulting_to("n"),
        count_parameter("batch", "1", "How many products"),
        flag_parameter("transpose-a",
                       "Store A by columns; with --result, the file holds A transposed"),
        flag_parameter("transpose-b",
                       "Store B by columns; with --result, the same for B, as in x @ W.T"),
        choice_parameter("impl", {"all", "kernel", "cublas"},
                         "gpudiag's own kernel, cuBLAS, or both"),
        dtype_parameter(dtypes, "The operands' type"),
        data_parameter(),
        choice_parameter("reference", {"auto", "full", "sampled"},
                         "Whether the CPU computes the whole product; auto does if that takes "
                         "under about 10 s"),
        file_parameter("a", "Your own A, in place of --data"),
        file_parameter("b", "Your own B"),
        file_parameter("result", "Your own product: nothing runs, and it is judged"),
        order_parameter(),
    };
}

std::string title(const Params& params) {
    const Shape shape = shape_of(params);
    const std::string type = params.text("dtype");
    return fmt::format("{}×{}×{}{}{}{}", shape.m, shape.n, shape.k, type == "all" ? "" : " " + type,
                       shape.batch > 1 ? ", batch of " + with_commas(shape.batch) : "",
                       params.given("data") ? ", " + params.text("data") : "");
}

void validate(const Params& params) {
    params.needs("a", "b");
    params.needs("b", "a");
    params.needs("result", "a");
    params.excludes("a", {"data"});
    params.excludes("result", {"impl", "reference"});
    if (params.given("result") && params.text("dtype") == "all") {
        throw UsageError("--dtype: a result was computed in one type, not in all");
    }
    if (!params.given("result") && params.text("dtype") == name_of(Dtype::fp8_e5m2)) {
        throw UsageError("--dtype: fp8-e5m2 is only for judging a --result");
    }
}

std::vector<Case> cases(const Params& params) {
    const std::string impl = params.text("impl");
    const std::string dtype = params.text("dtype");
    std::vector<Case> list;
    for (const std::string& type : dtype == "all" ? words_for(operand_types) : std::vector{dtype}) {
        if (type == "int8" && params.count("k") >= exact_sum_limit(Dtype::int8)) {
            throw UsageError(fmt::format("--k: int8 sums can overflow from k = {} on",
                                         with_commas(exact_sum_limit(Dtype::int8))));
        }
        const Params typed = params.with("dtype", type);
        // Scripts may take the first result, which for tensor cores is cuBLAS's.
        const bool cublas_first = is_for_tensor_cores(from_name<Dtype>(type).value());
        for (const std::string own :
             {cublas_first ? "cublas" : "kernel", cublas_first ? "kernel" : "cublas"}) {
            const bool is_wasteful =
                own == "kernel" && cublas_first && is_too_thin_to_pad(shape_of(params));
            if (impl == own || (impl == "all" && !is_wasteful)) {
                list.push_back({.name = fmt::format("{} {}", own, type),
                                .params = typed.with("impl", own),
                                .libraries = own == "cublas" ? std::vector{Library::cublas}
                                                             : std::vector<Library>(),
                                .optional = own == "cublas" && impl == "all"});
            }
        }
    }
    return list;
}

}  // namespace

const Descriptor& descriptor() {
    using enum FaultKind;
    static const Descriptor matmul{
        .name = "matmul",
        .question = "Is this product wrong, or only rounded?",
        .examples = {"gpudiag matmul --n 2000", "gpudiag matmul --n 1000 --data ramp --dtype all",
                     "gpudiag matmul --m 2097153 --n 2 --k 2 --impl cublas"},
        .parameters = parameters(),
        .faults = {bit_flip, dense_flip, nan, not_run, tail_unwritten, short_copy, out_of_bounds,
                   launch_rejected, reduced_precision, faulty_sm, intermittent, hang, crash},
        .selftest = {{"n", "3000"}, {"m", "1100"}, {"k", "24"}},
        .report = Arguments{{"n", "1600"}, {"dtype", "all"}},
        .quick = Arguments{{"n", "1000"}},
        .sizes = {"n", "m", "k", "batch"},
        .title = title,
        .validate = validate,
        .cases = cases,
        .footprint = footprint,
        .run = run,
        .user_files = {.input = "a",
                       .run_on_inputs = run_on_user_inputs,
                       .result = "result",
                       .verify_result = verify_user_result},
        .conclude = conclude,
    };
    return matmul;
}

}  // namespace gpudiag::matmul
