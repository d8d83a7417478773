#include "checks/sm_sweep/inputs.hpp"

#include <cmath>

#include "checks/sm_sweep/tensor_inputs.hpp"
#include "kernels/sm_sweep/model.hpp"

namespace gpudiag::sm_sweep {
namespace {

using matmul::scattered;

template <class ValueAt>
void fill(std::span<Word> words, Dtype type, ValueAt value_at) {
    for (std::size_t i = 0; i < words.size_bytes() / format_of(type).bytes; ++i) {
        set_element(words, type, i, value_at(i));
    }
}

/// From NVIDIA's tables for the CUDA intrinsics and for PTX, for arguments from 0.5 to 2; where the
/// two differ, the larger. Their 2 ulps are counted from the rounded answer.
double allowed_error(unsigned index, double exact) {
    switch (step_at(index, ApproximateStep::cosine)) {
        case ApproximateStep::log2: return 0x1p-22;
        case ApproximateStep::sine:
        case ApproximateStep::cosine: return std::exp2(-20.5);
        default: return 2.5 * format_of(Dtype::fp32).spacing_at(exact);
    }
}

std::vector<Word> make_operands(Unit unit, std::size_t round, Random random) {
    std::vector<Word> operands(operand_words);
    const std::span three_planes = std::span(operands).first(std::size_t{3} * plane_words);
    const Random of_unit = random.stream(static_cast<std::uint64_t>(unit));
    const Random own = of_unit.stream(round);
    const auto fill_floats = [&](Dtype type, int span) {
        fill(three_planes, type, [&](std::size_t i) { return scattered(own, i, span); });
    };

    if (unit == Unit::fp32 || unit == Unit::div_sqrt) {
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

}  // namespace

ProbeInputs make_inputs(ThreadPool& pool, const SweepSpec& sweep, Unit unit, std::size_t round) {
    if (tensors_of(unit)) {
        const auto number = static_cast<std::size_t>(unit);
        return make_tensor_inputs(pool, *sweep.device, unit, matmul::straining_data(number + round),
                                  sweep.random.stream(number).bits(round));
    }
    ProbeInputs inputs{.operands = make_operands(unit, round, sweep.random)};
    inputs.answers = model_answers(unit, inputs.operands, sweep.shared_words);
    for (unsigned i = 0; unit == Unit::approximate && i < plane_words; ++i) {
        const double exact = approximated_at(inputs.operands, i);
        inputs.near.push_back({exact, allowed_error(i, exact)});
    }
    return inputs;
}

}  // namespace gpudiag::sm_sweep
