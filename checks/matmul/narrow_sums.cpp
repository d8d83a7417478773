#include "checks/matmul/narrow_sums.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "checks/matmul/right_errors.hpp"
#include "lib/base/text.hpp"

namespace gpudiag::matmul {
namespace {

struct Accumulator {
    Dtype type = Dtype::fp16;
    std::size_t block = 1;
    bool rounds_blocks = false;
};

std::vector<Accumulator> accumulators_to_try(std::size_t k) {
    std::vector<Accumulator> all;
    for (const Dtype type : {Dtype::fp16, Dtype::bf16}) {
        // A few pieces that are joined in the type are only a split of k.
        for (std::size_t block = 1; 4 * block < k && block <= 1024; block *= 2) {
            all.insert(all.end(), {{type, block, false}, {type, block, true}});
        }
    }
    return all;
}

}  // namespace

std::optional<noise::Objection> find_narrow_sums(ThreadPool& pool, const ExactProduct& product,
                                                 const Array& result) {
    const Shape& shape = product.operands.shape;
    const std::vector<Accumulator> tried = accumulators_to_try(shape.k);
    const std::vector<std::size_t> indexes = values_to_try(shape, std::size_t{1} << 19U, 64);
    std::vector<std::vector<double>> left(tried.size(), std::vector<double>(indexes.size()));
    pool.for_each(indexes.size(), [&](std::size_t i) {
        const std::vector<double> terms = terms_of(product.operands, indexes[i]).products();
        const double got = result.at(indexes[i]);
        for (std::size_t way = 0; way < tried.size(); ++way) {
            const auto [type, block, rounds_blocks] = tried[way];
            // The share of this value's error that it does not explain.
            left[way][i] =
                std::fmin(1, std::fabs((got - narrow_sum(terms, block, type, rounds_blocks)) /
                                       (got - product.value[indexes[i]])));
        }
    });

    const auto usually_left = [](const std::vector<double>& shares) {
        return noise::quantile(shares, 0.6);
    };
    const auto best = std::ranges::min_element(left, {}, usually_left);
    // Of so many ways, one comes somewhat near a few values by chance.
    const double most_left = indexes.size() >= 16 ? 0.4 : 0.01;
    if (best == left.end() || usually_left(*best) > most_left) {
        return std::nullopt;
    }
    const Accumulator& found = tried[best - left.begin()];
    return noise::Objection{
        .summary = fmt::format("the sums were kept in {}", name_of(found.type)),
        .finding = {
            .cause = Cause::reduced_precision,
            .evidence = fmt::format(
                "The values fit running sums that are rounded to {} after every {} "
                "far better than they fit the right ones.",
                name_of(found.type), found.block == 1 ? "term" : count_of(found.block, "term")),
            .advice = "keep the accumulator in fp32, and round once, at the store"}};
}

}  // namespace gpudiag::matmul
