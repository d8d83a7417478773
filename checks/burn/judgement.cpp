#include "checks/burn/judgement.hpp"

#include <fmt/format.h>

#include "checks/core/comparison.hpp"
#include "checks/diagnosis/diagnosis.hpp"
#include "checks/files/keep.hpp"
#include "checks/matmul/bounds.hpp"
#include "kernels/base/text.hpp"

namespace gpudiag::burn {

namespace {

constexpr auto kind_names =
    std::to_array<std::string_view>({"single products", "integers", "reals"});

double shortened_answer(const Stock& stock, const Deal& deal, Shorten shorten, std::size_t index) {
    const Source source = deal.answer(index / stock.size.side, index % stock.size.side);
    double sum = 0;
    for (std::size_t k = 0; k < stock.size.depth(); ++k) {
        sum += shorten(stock.value(Operand::a, source.index / stock_lines, k)) *
               shorten(stock.value(Operand::b, source.index % stock_lines, k));
    }
    return source.negated ? -sum : sum;
}

ArrayToSave lines_to_save(const std::string& name, const Stock& stock, Operand operand) {
    const std::size_t depth = stock.size.depth();
    return array_to_save(name, {stock_lines, depth}, [=, &stock](std::size_t i) {
        return stock.value(operand, i / depth, i % depth);
    });
}

Result disputed(const std::string& test) {
    return {.verdict = Verdict::fail,
            .summary = test + ": the GPU found a product wrong that the CPU finds right",
            .findings = {
                {.cause = Cause::intermittent,
                 .suspect = Suspect::hardware,
                 .evidence = "The comparison itself went wrong on the GPU, or the answers changed "
                             "in its memory.",
                 .advice = "set the clocks back to stock, and run gpudiag memory --duration 10m"}}};
}

}  // namespace

template <class Out>
Expectation Exhibit<Out>::expected_at(std::size_t index) const {
    if (deal.kind != Kind::reals) {
        return {.value = static_cast<double>(static_cast<Out>(stock->answer_at(deal, index)))};
    }
    if (!standard.empty()) {
        return {.value = static_cast<double>(standard[index])};
    }
    const Size& size = stock->size;
    const double magnitude =
        stock->magnitudes[deal.answer(index / size.side, index % size.side).index];
    return {.value = stock->answer_at(deal, index),
            .allowed = matmul::rounding_bound(size.type, size.depth()).at(magnitude)};
}

template <class Out>
Evidence Exhibit<Out>::examine(ThreadPool& pool) const {
    return compare_within<Out>(pool, {.values = actual},
                               [&](std::size_t i) { return expected_at(i); });
}

template <class Out>
Result Exhibit<Out>::explain(Context& context, Rerun rerun) const {
    context.stage("looking for the cause");
    const Size& size = stock->size;
    const std::string test = fmt::format("{} {}", name_of(size.type),
                                         kind_names.at(static_cast<std::size_t>(deal.kind)));
    const Evidence evidence = examine(context.pool());
    if (evidence.mismatches == 0) {
        return disputed(test);
    }
    Clues clues{.evidence = &evidence,
                .shape = {size.side, size.side},
                .actual_bits_at = [&](std::size_t i) { return bits_of(actual[i]); },
                .rerun = rerun};
    if (deal.kind == Kind::singles) {
        clues.probes = 32;
        clues.exact_at = [&](std::size_t i) { return stock->answer_at(deal, i); };
        add_coarser_types(clues, size.type, [&](Shorten shorten, std::size_t i) {
            return shortened_answer(*stock, deal, shorten, i);
        });
    }
    Result result;
    report_failure(result, clues, test);
    keep_arrays(context, result,
                {lines_to_save("rows_of_a", *stock, Operand::a),
                 lines_to_save("columns_of_b", *stock, Operand::b),
                 array_to_save("actual", clues.shape, [&](std::size_t i) { return actual[i]; }),
                 array_to_save("expected", clues.shape, [&](std::size_t i) {
                     return static_cast<Out>(expected_at(i).value);
                 })});
    return result;
}

template struct Exhibit<float>;
template struct Exhibit<double>;
template struct Exhibit<std::int32_t>;

Result miscounted(const Size& size, std::size_t products, const Tally& tally) {
    return {.verdict = Verdict::fail,
            .summary = "the device did not do all the work that it was given",
            .findings = {
                {.cause = tally.compared == 0 ? Cause::not_run : Cause::unknown,
                 .evidence = fmt::format("It counted {} as compared, of {}, and reported no error.",
                                         count_of(tally.compared, "value"),
                                         with_commas(products * size.outputs())),
                 .advice = "run gpudiag info, and the same command on another GPU"}}};
}

}  // namespace gpudiag::burn
