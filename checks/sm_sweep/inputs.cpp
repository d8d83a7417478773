#include "checks/sm_sweep/inputs.hpp"

#include "kernels/sm_sweep/model.hpp"
#include "lib/verify/matmul/operands.hpp"

namespace gpudiag::sm_sweep {
namespace {

using matmul::nonzero_integer;
using matmul::scattered;

template <class ValueAt>
void fill(std::span<Word> words, Dtype type, ValueAt value_at) {
    for (std::size_t i = 0; i < words.size_bytes() / format_of(type).bytes; ++i) {
        set_element(words, type, i, value_at(i));
    }
}

/// Products take turns: dense integers test the sums, and one-hot products the multipliers.
/// Each warp of a block gets both.
void fill_tensors(std::span<Word> operands, Tensors shape, Random random) {
    const std::size_t depth = shape.depth();
    const std::size_t elements = shape.products() * Tensors::side * depth;
    const std::size_t largest = matmul::integer_range(shape.type, depth).largest;
    for (const std::size_t plane : {0, 1}) {
        const Random own = random.stream(plane);
        const auto words = operands.subspan(plane * plane_words,
                                            elements * format_of(shape.type).bytes / sizeof(Word));
        fill(words, shape.type, [&](std::size_t i) {
            if (shape.type == Dtype::int8 || i < elements / 2) {
                return nonzero_integer(own, i, largest);
            }
            return plane == 0 || i % depth == random.stream(2).below(i / depth, depth)
                       ? scattered(own, i, 2)
                       : 0;
        });
    }
}

}  // namespace

std::vector<Word> make_operands(Unit unit, std::size_t round, Random random) {
    std::vector<Word> operands(operand_words);
    const std::span three_planes = std::span(operands).first(std::size_t{3} * plane_words);
    const Random of_unit = random.stream(static_cast<std::uint64_t>(unit));
    const Random own = of_unit.stream(round);
    const auto fill_floats = [&](Dtype type, int span) {
        fill(three_planes, type, [&](std::size_t i) { return scattered(own, i, span); });
    };

    if (const auto shape = tensors_of(unit)) {
        fill_tensors(operands, *shape, own);
    } else if (unit == Unit::fp32 || unit == Unit::div_sqrt) {
        // Near exponents make a sum use both operands; far ones test the exponents' arithmetic.
        fill_floats(Dtype::fp32, round % 2 == 0 ? 8 : 40);
    } else if (unit == Unit::fp64) {
        fill_floats(Dtype::fp64, round % 2 == 0 ? 16 : 400);
    } else if (unit == Unit::fp16) {
        fill_floats(Dtype::fp16, 4);
    } else if (unit == Unit::approximate) {
        fill(three_planes, Dtype::fp32, [&](std::size_t i) { return 0.5 + (1.5 * own.unit(i)); });
    } else {
        // Each odd round inverts the one before, so that every cell has held both values.
        const Random of_pair = of_unit.stream(round / 2);
        for (std::size_t i = 0; i < operands.size(); ++i) {
            operands[i] = static_cast<Word>(round % 2 == 0 ? of_pair.bits(i) : ~of_pair.bits(i));
        }
    }
    return operands;
}

}  // namespace gpudiag::sm_sweep
