#include "checks/svd/descriptor.hpp"

#include <fmt/format.h>

#include "checks/svd/inputs.hpp"
#include "checks/svd/request.hpp"
#include "checks/svd/run.hpp"
#include "checks/svd/user_files.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/user_files.hpp"

namespace gpudiag::svd {
namespace {

std::vector<Parameter> parameters() {
    return {
        count_parameter("m", "19832", "Rows of the matrix", {.most = most_entries}),
        count_parameter("n", "676", "Columns of the matrix", {.most = most_entries}),
        dtype_parameter({"complex64", "complex128", "fp32", "fp64"}, "Its type"),
        choice_parameter("algo", {"gesvdj", "gesvd", "gesvda", "all"}, "cuSOLVER's routine"),
        choice_parameter("data", data_names, "Its values"),
        real_parameter("condition", "1e6", "The condition number of ill-conditioned data", 1),
        count_parameter("threads", "4", "Threads that take tasks, each with its own stream",
                        {.most = 256}),
        count_parameter("tasks", "8", "How often the matrix is decomposed, in all"),
        count_parameter("handles", "",
                        "Share a pool of so many cuSOLVER handles, in place of one for each thread",
                        {.most = 256}),
        choice_parameter("alloc", {"per-task", "once"}, "When a thread allocates its GPU memory"),
        file_parameter("a", "Your own matrix, in place of --data"),
        file_parameter("s", "Your own singular values: nothing runs, and they are judged"),
        file_parameter("u", "With them, your own U"),
        file_parameter("vh", "and your own V^H, as from gesvd and NumPy"),
        file_parameter("v", "or your own V, as from gesvdj and MATLAB"),
        order_parameter(),
    };
}

std::string title(const Params& params) {
    const std::string matrix =
        fmt::format("{}×{} {}{}", params.count("m"), params.count("n"), params.text("dtype"),
                    params.given("data") ? " " + params.text("data") : "");
    return params.given("s") ? matrix : matrix + ", " + count_of(params.count("threads"), "thread");
}

void validate(const Params& params) {
    params.needs("s", "a");
    params.needs("u", "s");
    params.needs("vh", "u");
    params.needs("v", "u");
    params.excludes("v", {"vh"});
    if (!params.given("v")) {
        params.needs("u", "vh");
    }
    params.excludes("a", {"data", "condition"});
    params.excludes("s", {"algo", "threads", "tasks", "handles", "alloc"});
    if (params.given("condition") && params.choice<Data>("data") != Data::ill_conditioned) {
        throw UsageError("--condition needs --data ill-conditioned too");
    }
    if (!params.given("a") && params.count("m") * params.count("n") > most_entries) {
        throw UsageError(fmt::format(
            "--m and --n: cuSOLVER counts in 32 bits, so the matrix may have at most {} entries",
            with_commas(most_entries)));
    }
}

std::vector<Case> cases(const Params& params) {
    std::vector<Case> list;
    for (const std::string_view name : algo_names) {
        if (const std::string algo(name);
            params.text("algo") == "all" || params.text("algo") == algo) {
            list.push_back({.name = algo,
                            .params = params.with("algo", algo),
                            .libraries = {Library::cusolver}});
        }
    }
    return list;
}

/// After a failure among several threads, the same from one.
std::vector<FollowUp> follow_up(const Case& done, const Result& result) {
    constexpr std::size_t most_tasks = 100;
    const Params& params = done.params;
    const bool can_read_again = std::ranges::count(params.files(), standard_input) == 0;
    if (result.verdict < Verdict::fail || done.source == Source::result_files ||
        request_of(params).threads == 1 || !can_read_again) {
        return {};
    }
    Case next = done;
    next.name += " alone";
    next.params = params.with("threads", "1")
                      .without("handles")
                      .with("tasks", std::to_string(std::min(params.count("tasks"), most_tasks)));
    next.fresh_worker = true;
    return {next};
}

std::vector<std::string> conclude(std::span<Result> results) {
    std::vector<std::string> paragraphs;
    for (auto next = results.begin(); next != results.end();) {
        // Only a follow-up runs an algorithm a second time.
        Result& several = *next++;
        const auto one = std::find_if(next, results.end(), [&](const Result& later) {
            return later.text_param("algo") == several.text_param("algo");
        });
        if (one == results.end()) {
            continue;
        }
        if (one->is_right()) {
            paragraphs.push_back(fmt::format(
                "From one thread, {} was right ({}). The failure seems to need several threads at "
                "once, which points to the library or the driver more than to the card.",
                several.case_name, one->summary));
            for (Finding& finding : several.findings) {
                finding.suspect =
                    finding.suspect == Suspect::hardware ? Suspect::unknown : finding.suspect;
            }
        } else if (one->verdict >= Verdict::fail) {
            paragraphs.push_back(
                fmt::format("From one thread, {} fails too: concurrency is not needed for it.",
                            several.case_name));
        }
    }
    return paragraphs;
}

}  // namespace

const Descriptor& descriptor() {
    using enum FaultKind;
    static const Descriptor svd{
        .name = "svd",
        .question = "Does cuSOLVER give right factors, from many threads, without hanging?",
        .examples = {"gpudiag svd", "gpudiag svd --threads 20 --tasks 400 --data single-entry",
                     "gpudiag svd --a a.npy --s s.npy --u u.npy --vh vh.npy"},
        .parameters = parameters(),
        .faults = {bit_flip, nan, not_run, short_copy, out_of_bounds, launch_rejected, intermittent,
                   hang, crash},
        .selftest = {{"m", "300"}, {"n", "40"}, {"threads", "2"}, {"tasks", "4"}},
        .report = Arguments{{"m", "8000"}, {"n", "400"}},
        .quick = Arguments{{"m", "300"}, {"n", "40"}, {"threads", "2"}, {"tasks", "2"}},
        .sizes = {"threads", "m", "n"},
        .title = title,
        .validate = validate,
        .cases = cases,
        .footprint = footprint,
        .run = run,
        .user_files = {.input = "a",
                       .run_on_inputs = run_on_user_inputs,
                       .result = "s",
                       .verify_result = verify_user_result},
        .follow_up = follow_up,
        .conclude = conclude,
    };
    return svd;
}

}  // namespace gpudiag::svd
