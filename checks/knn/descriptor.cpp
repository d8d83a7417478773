#include "checks/knn/descriptor.hpp"

#include <fmt/format.h>

#include "checks/knn/inputs.hpp"
#include "checks/knn/run.hpp"
#include "checks/knn/user_files.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/user_files.hpp"

namespace gpudiag::knn {
namespace {

std::vector<Parameter> parameters() {
    return {
        count_parameter("n", "100000", "How many points", {.most = 2'000'000'000}),
        count_parameter("k", "300", "Neighbours of each, up to 2048; a point is not its own",
                        {.most = most_neighbours}),
        count_parameter("dim", "2", "Coordinates of a point, up to 4096", {.most = 4096}),
        choice_parameter("data", data_names, "How the points lie"),
        choice_parameter(
            "impl", impl_names,
            "A warp for each point, or the plain insertion sort with a thread for each"),
        file_parameter("points", "Your own points, a row for each, in place of --data"),
        file_parameter("result", "Your own neighbours: nothing runs, and they are judged"),
        dtype_parameter({"fp32", "fp64"},
                        "The type of raw points, and of the arithmetic behind your --result"),
        order_parameter(),
    };
}

std::string title(const Params& params) {
    return fmt::format("{} in {}-D, k = {}{}", count_of(params.count("n"), "point"),
                       params.count("dim"), params.count("k"),
                       params.given("data") ? ", " + params.text("data") : "");
}

void validate(const Params& params) {
    params.needs("result", "points");
    params.needs("dtype", "points");
    params.excludes("points", {"data"});
    params.excludes("result", {"impl"});

    if (!params.given("points") && params.count("k") >= params.count("n")) {
        throw UsageError(
            fmt::format("--k: {} have only {} each, not {}", count_of(params.count("n"), "point"),
                        count_of(params.count("n") - 1, "neighbour"), params.count("k")));
    }
}

std::vector<Case> cases(const Params& params) {
    return {{.name = params.text("impl"), .params = params}};
}

/// The host has the points twice in fp64 and once in fp32, a tree, and two runs of a chunk.
Footprint footprint(const Params& params, std::size_t threads) {
    const auto points = static_cast<double>(params.count("n"));
    const double coordinates = points * static_cast<double>(params.count("dim"));
    const double reference = (16 * coordinates) + (16 * points);
    if (params.given("result")) {
        return {.host_bytes = reference};
    }
    const double chunk = 8 * static_cast<double>(chunk_rows(params.count("n"), params.count("k")) *
                                                 (params.count("k") + 1));
    const double scratch = static_cast<double>(threads) * 4e6;
    return {.host_bytes = reference + (4 * coordinates) + (2 * chunk) + scratch,
            .device_bytes = (4 * coordinates) + chunk};
}

}  // namespace

const Descriptor& descriptor() {
    using enum FaultKind;
    static const Descriptor knn{
        .name = "knn",
        .question = "Does a long, branchy, memory-heavy kernel give the right neighbours?",
        .examples = {"gpudiag knn", "gpudiag knn --n 20000 --impl insertion -v",
                     "gpudiag knn --points points.npy --result neighbours.npy"},
        .parameters = parameters(),
        .faults = {bit_flip, nan, not_run, tail_unwritten, short_copy, out_of_bounds,
                   launch_rejected, reduced_precision, faulty_sm, intermittent, hang, crash},
        .selftest = {{"n", "3001"}, {"k", "20"}},
        .report = Arguments{{"n", "30000"}},
        .quick = Arguments{{"n", "5000"}, {"k", "50"}},
        .sizes = {"n", "dim"},
        .title = title,
        .validate = validate,
        .cases = cases,
        .footprint = footprint,
        .run = run,
        .user_files = {.input = "points",
                       .run_on_inputs = run_on_user_inputs,
                       .result = "result",
                       .verify_result = verify_user_result},
        .conclude = conclude,
    };
    return knn;
}

}  // namespace gpudiag::knn
