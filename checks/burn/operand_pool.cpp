#include "checks/burn/operand_pool.hpp"

#include "lib/verify/matmul/bounds.hpp"
#include "lib/verify/matmul/operands.hpp"
#include "lib/verify/matmul/panels.hpp"

namespace gpudiag::burn {

namespace {

template <class V>
OperandPool pool_from(ThreadPool& pool, const PoolSpec& spec, std::string name,
                      const matmul::Operands<V>& operands) {
    const ProductSize& size = spec.size;
    const std::size_t depth = size.depth();
    OperandPool made{.size = size,
                     .name = std::move(name),
                     .lines = HostArray<std::byte>(2 * pool_lines * size.line_bytes),
                     .exact = std::vector<double>(pool_answers),
                     .allowed = std::vector<double>(pool_answers),
                     .modelled = std::vector<double>(pool_answers)};
    pool.for_each(2 * pool_lines, [&](std::size_t line) {
        const V* const from = (line < pool_lines ? operands.a_values : operands.b_values).data() +
                              (line % pool_lines * depth);
        for (std::size_t k = 0; k < depth; ++k) {
            store_nearest(made.lines.span(), size.type, (line * depth) + k, from[k]);
        }
    });
    const bool rounds = operands.is_dense && size.type != Dtype::int8;
    const auto reference = matmul::make_panel_reference(
        pool, operands, matmul::all_panels(operands.shape).front(),
        {.magnitudes = rounds, .replay = rounds, .tensor_cores = spec.model.tensor_cores});
    const matmul::Bound bound = matmul::rounding_bound(size.type, depth);
    for (std::size_t i = 0; i < pool_answers; ++i) {
        made.exact[i] = reference.exact[i];
        made.allowed[i] = rounds ? bound.at(reference.magnitude[i]) : 0;
        made.modelled[i] = rounds ? reference.replayed[i] : reference.exact[i];
    }
    return made;
}

template <class V>
OperandPool make_pool(ThreadPool& pool, const PoolSpec& spec, OperandKind kind) {
    using OneHot = matmul::OneHotOperands<V>;
    const matmul::InputSpec inputs{
        .shape = {.m = pool_lines, .n = pool_lines, .k = spec.size.depth(), .transpose_b = true},
        .type = spec.size.type,
        .seed = spec.seed};
    const auto sparse = spec.seed % 2 == 0 ? OneHot::Sparse::a : OneHot::Sparse::b;
    switch (kind) {
        case OperandKind::one_hot:
            return pool_from(pool, spec, "one-hot products",
                             OneHot(pool, inputs, sparse).operands());
        case OperandKind::integers:
            return pool_from(pool, spec, "integers", matmul::make_integers<V>(pool, inputs));
        case OperandKind::order_probe:
            return pool_from(pool, spec, "dense data", matmul::make_order_probe<V>(pool, inputs));
        case OperandKind::dense:
            return pool_from(pool, spec, "dense data",
                             matmul::make_dense<V>(pool, inputs, matmul::Data::uniform));
        default:
            return pool_from(pool, spec,
                             "dense data (" + std::string(name_of(spec.straining)) + ")",
                             matmul::make_dense<V>(pool, inputs, spec.straining));
    }
}

}  // namespace

double OperandPool::value(Operand operand, std::size_t line, std::size_t k) const {
    const std::size_t place = (operand == Operand::b ? pool_lines : 0) + line;
    return decode(size.type, load_bits(lines.view(), size.type, (place * size.depth()) + k));
}

OperandPools make_operand_pools(ThreadPool& pool, const PoolSpec& spec) {
    OperandPools pools;
    pool.for_each(kind_count, [&](std::size_t kind) {
        const auto make = spec.size.type == Dtype::fp64 ? make_pool<double> : make_pool<float>;
        pools.at(kind) = make(pool, spec, static_cast<OperandKind>(kind));
    });
    return pools;
}

}  // namespace gpudiag::burn
