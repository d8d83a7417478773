#include "checks/burn/operand_pool.hpp"

#include <cmath>

#include "lib/verify/matmul/operands.hpp"

namespace gpudiag::burn {

namespace {

OperandPool pool_from(ThreadPool& pool, const ProductSize& size,
                      const matmul::Operands<double>& operands) {
    const std::size_t depth = size.depth();
    OperandPool operand_pool{.size = size,
                             .lines = HostArray<std::byte>(2 * pool_lines * size.line_bytes),
                             .answers = std::vector<double>(pool_lines * pool_lines),
                             .magnitudes = std::vector<double>(pool_lines * pool_lines)};
    HostArray<double> rounded(2 * pool_lines * depth);
    pool.for_each(2 * pool_lines, [&](std::size_t line) {
        const double* const from =
            (line < pool_lines ? operands.a_values : operands.b_values).data() +
            (line % pool_lines * depth);
        for (std::size_t k = 0, i = line * depth; k < depth; ++k, ++i) {
            rounded[i] = round_to(size.type, from[k]);
            store_nearest(operand_pool.lines.span(), size.type, i, rounded[i]);
        }
    });
    pool.for_each(operand_pool.answers.size(), [&](std::size_t pair) {
        const double* const a = &rounded[pair / pool_lines * depth];
        const double* const b = &rounded[(pool_lines + (pair % pool_lines)) * depth];
        double sum = 0;
        double magnitude = 0;
        for (std::size_t k = 0; k < depth; ++k) {
            sum += a[k] * b[k];
            magnitude += std::fabs(a[k] * b[k]);
        }
        operand_pool.answers[pair] = sum;
        operand_pool.magnitudes[pair] = magnitude;
    });
    return operand_pool;
}

}  // namespace

double OperandPool::value(Operand operand, std::size_t line, std::size_t k) const {
    const std::size_t place = (operand == Operand::b ? pool_lines : 0) + line;
    return decode(size.type, load_bits(lines.view(), size.type, (place * size.depth()) + k));
}

OperandPools make_operand_pools(ThreadPool& pool, const ProductSize& size, std::uint64_t seed) {
    using OneHot = matmul::OneHotOperands<double>;
    const matmul::InputSpec spec{
        .shape = {.m = pool_lines, .n = pool_lines, .k = size.depth(), .transpose_b = true},
        .type = size.type,
        .seed = seed};
    const auto sparse = seed % 2 == 0 ? OneHot::Sparse::a : OneHot::Sparse::b;
    // One statement each, so that only one set of operands is held at a time.
    OperandPools operand_pools;
    operand_pools[0] = pool_from(pool, size, OneHot(pool, spec, sparse).operands());
    operand_pools[1] = pool_from(pool, size, matmul::make_integers<double>(pool, spec));
    operand_pools[2] =
        pool_from(pool, size, matmul::make_dense<double>(pool, spec, matmul::Data::uniform));
    return operand_pools;
}

}  // namespace gpudiag::burn
