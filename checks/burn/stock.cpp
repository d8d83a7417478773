#include "checks/burn/stock.hpp"

#include <cmath>

#include "checks/matmul/inputs.hpp"

namespace gpudiag::burn {

namespace {

Stock stock_from(ThreadPool& pool, const Size& size, const matmul::Operands<double>& operands) {
    const std::size_t depth = size.depth();
    Stock stock{.size = size,
                .lines = HostArray<std::byte>(2 * stock_lines * size.line_bytes),
                .answers = std::vector<double>(stock_lines * stock_lines),
                .magnitudes = std::vector<double>(stock_lines * stock_lines)};
    HostArray<double> rounded(2 * stock_lines * depth);
    pool.for_each(2 * stock_lines, [&](std::size_t line) {
        const double* const from =
            (line < stock_lines ? operands.a_values : operands.b_values).data() +
            (line % stock_lines * depth);
        for (std::size_t k = 0, i = line * depth; k < depth; ++k, ++i) {
            rounded[i] = round_to(size.type, from[k]);
            store_nearest(stock.lines.span(), size.type, i, rounded[i]);
        }
    });
    pool.for_each(stock.answers.size(), [&](std::size_t pair) {
        const double* const a = &rounded[pair / stock_lines * depth];
        const double* const b = &rounded[(stock_lines + (pair % stock_lines)) * depth];
        double sum = 0;
        double magnitude = 0;
        for (std::size_t k = 0; k < depth; ++k) {
            sum += a[k] * b[k];
            magnitude += std::fabs(a[k] * b[k]);
        }
        stock.answers[pair] = sum;
        stock.magnitudes[pair] = magnitude;
    });
    return stock;
}

}  // namespace

double Stock::value(Operand operand, std::size_t line, std::size_t k) const {
    const std::size_t place = (operand == Operand::b ? stock_lines : 0) + line;
    return decode(size.type, load_bits(lines.view(), size.type, (place * size.depth()) + k));
}

Stocks make_stocks(ThreadPool& pool, const Size& size, std::uint64_t seed) {
    using Singles = matmul::SingleProducts<double>;
    const matmul::Recipe recipe{
        .shape = {.m = stock_lines, .n = stock_lines, .k = size.depth(), .transpose_b = true},
        .type = size.type,
        .seed = seed};
    const auto sparse = seed % 2 == 0 ? Singles::Sparse::a : Singles::Sparse::b;
    // One statement each, so that only one set of operands is held at a time.
    Stocks stocks;
    stocks[0] = stock_from(pool, size, Singles(pool, recipe, sparse).operands());
    stocks[1] = stock_from(pool, size, matmul::make_integers<double>(pool, recipe));
    stocks[2] =
        stock_from(pool, size, matmul::make_reals<double>(pool, recipe, matmul::Data::uniform));
    return stocks;
}

}  // namespace gpudiag::burn
