#include "checks/knn/run.hpp"

#include <fmt/format.h>

#include "checks/knn/inputs.hpp"
#include "checks/knn/user_files.hpp"
#include "checks/knn/verify.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/repeated_run.hpp"
#include "lib/harness/save_arrays.hpp"
#include "lib/harness/user_files.hpp"
#include "lib/monitor/watchdog.hpp"
#include "lib/verify/diagnosis.hpp"
#include "lib/verify/output_hash.hpp"

namespace gpudiag::knn {
namespace {

using KnnRuns = RepeatedRun<float, Neighbours>;

void save_rows(Context& context, Result& result, const Reference& reference, Range rows,
               const Neighbours& found) {
    const Points& points = reference.points();
    const std::size_t k = reference.k();
    std::vector<Candidate> row;
    const auto expected_at = [&](std::size_t i) {
        if (i % k == 0) {
            const std::size_t own = rows.begin + (i / k);
            reference.for_each({own, own + 1},
                               [&](std::size_t, std::span<const Candidate> nearest) {
                                   row.assign(nearest.begin(), nearest.end());
                               });
        }
        return static_cast<std::int32_t>(row[i % k].point);
    };
    save_arrays(
        context, result,
        {array_to_save("points", {points.count, points.dim},
                       [&](std::size_t i) { return static_cast<float>(points.coordinates[i]); }),
         array_to_save("expected", {rows.size(), k}, expected_at),
         array_to_save("actual", {rows.size(), k}, [&](std::size_t i) { return found.indexes[i]; }),
         array_to_save("squared-distances", {rows.size(), k},
                       [&](std::size_t i) { return found.values[i]; })});
}

void explain(Context& context, Result& result, const Reference& reference, Range rows,
             const KnnRuns& repeated) {
    context.stage("looking for the cause");
    const Points& points = reference.points();
    const Neighbours& found = repeated.observed;
    const std::size_t k = reference.k();
    DiagnosisInput observed = diagnosis_input_of(repeated, {rows.size(), k});
    observed.part = {rows.begin * k, points.count * k};
    const bool of_index = repeated.evidence.output == of_indexes;
    if (of_index) {
        observed.actual_bits_at = [&](std::size_t i) { return bits_of(found.indexes[i]); };
    } else {
        const auto distance = [&](Narrowing narrow, std::size_t i) {
            const std::size_t other = static_cast<std::uint32_t>(found.indexes[i]) % points.count;
            double sum = 0;
            for (std::size_t axis = 0; axis < points.dim; ++axis) {
                const double along =
                    narrow(points[other][axis]) - narrow(points[rows.begin + (i / k)][axis]);
                sum += along * along;
            }
            return sum;
        };
        observed.exact_at = [distance](std::size_t i) { return distance({Dtype::fp64}, i); };
        add_coarser_types(observed, Dtype::fp32, distance);
    }
    const char* const output = of_index ? "indexes" : "distances";
    report_failure(result, observed, repeated.evidence.mismatches > 0 ? output : "");
    save_rows(context, result, reference, rows, found);
}

/// Searches for all points, chunk by chunk, and stops at the first that is wrong.
Result search_and_verify(Context& context, const Points& points, std::size_t k, Impl impl) {
    context.stage("building the CPU's index of the points");
    const Reference reference(points, k, false);
    Search search(context.device(), points, k, impl);
    context.stage("finding the neighbours on the CPU");
    Result result;
    KnnRuns repeated;
    OutputHash hash;
    Seconds kernel_time{};
    std::size_t sms = 0;
    const std::size_t step = chunk_rows(points.count, k);
    for (std::size_t i = 0; i < ceil_div(points.count, step); ++i) {
        const Range rows = piece_of(points.count, step, i);
        repeated.run(
            context.pool(), context.settings().repeat,
            [&](Neighbours& into) { search.run(rows, into); },
            [&](const Neighbours& found) {
                return verify(context.pool(), reference, rows.begin, found);
            });
        result.compared += repeated.evidence.compared;
        if (!repeated.passed()) {
            explain(context, result, reference, rows, repeated);
            return result;
        }
        hash.add(context.pool(), repeated.observed.values.view(), rows.begin * k);
        kernel_time += repeated.fastest;
        sms = std::max(sms, repeated.observed.sms.covered());
    }
    result.fingerprint = hash.fingerprint(true);
    result.verdict = Verdict::pass;
    result.summary =
        fmt::format("{} right, and their distances exact", count_of(result.compared, "neighbour"));
    result.measure("kernel_seconds", kernel_time.count());
    if (sms > 0) {
        result.measure("sms_covered", sms);
    }
    return result;
}

/// Doubles N until the insertion sort takes long enough to be scaled up. While the card has idle
/// multiprocessors the time grows more slowly than N, which will not last; and never faster than
/// N².
void probe_insertion(Context& context, Result& result) {
    constexpr Seconds long_enough = watchdog_time / 4;
    constexpr double least_exponent = 1;
    constexpr std::size_t most_coordinates = std::size_t{1} << 21U;
    const std::size_t k = context.params().count("k");
    const std::size_t dim = context.params().count("dim");
    Seconds before{};
    for (std::size_t n = std::max<std::size_t>(1024, k + 1);; n *= 2) {
        const Result probe = search_and_verify(
            context, make_points(context.pool(), Data::uniform, n, dim, context.random()), k,
            Impl::insertion);
        if (!probe.is_right()) {
            result = probe;
            result.summary = "the insertion sort's " + result.summary;
            return;
        }
        const Seconds taken(probe.metric("kernel_seconds").value());
        if (taken >= long_enough || n * dim >= most_coordinates) {
            const double exponent = before > Seconds{}
                                        ? std::clamp(std::log2(taken / before), least_exponent, 2.0)
                                        : least_exponent;
            result.measure("watchdog_n",
                           std::round(std::max(static_cast<double>(k + 1),
                                               static_cast<double>(n) *
                                                   std::pow(watchdog_time / taken, 1 / exponent))));
            return;
        }
        before = taken;
    }
}

}  // namespace

Result run_on_user_inputs(Context& context) {
    const Array file = read_points(context);
    const Params params = sized_by(context.params(), file, context.params().count("k") + 1);
    if (params.choice<Dtype>("dtype") != Dtype::fp32) {
        context.file_notes()["points"].emplace_back(
            "the points were rounded to fp32, in which the kernels search");
    }
    context.adopt(params.with("dtype", "fp32"));
    return search_and_verify(context, points_in(file, Dtype::fp32), params.count("k"),
                             params.choice<Impl>("impl"));
}

Result run(Context& context) {
    const Params& params = context.params();
    const Impl impl = params.choice<Impl>("impl");
    context.stage("making the points");
    Result result =
        search_and_verify(context,
                          make_points(context.pool(), params.choice<Data>("data"),
                                      params.count("n"), params.count("dim"), context.random()),
                          params.count("k"), impl);
    const DeviceFacts& facts = context.device().facts();
    if (result.is_right() && facts.is_gpu() && (facts.has_watchdog || context.settings().verbose)) {
        result.measure("has_watchdog", facts.has_watchdog);
        probe_insertion(context, result);
    }
    return result;
}

std::vector<std::string> conclude(std::span<Result> results) {
    const auto limit = results.front().metric("watchdog_n");
    if (!limit) {
        return {};
    }
    return {
        fmt::format("One launch of the plain insertion sort, with a thread for each point, would "
                    "run for 2 s at about N = {}. {}",
                    with_commas(rounded_down(static_cast<std::size_t>(*limit))),
                    watchdog_sentence(results.front()))};
}

}  // namespace gpudiag::knn
