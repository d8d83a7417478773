#pragma once

#include <span>
#include <vector>

#include "kernels/sm_sweep/units.hpp"

namespace gpudiag::sm_sweep {

/// One block's answers, worked out on the CPU: what a GPU must give, and what the CPU back end
/// gives. For the approximate unit and the tensor cores they are rounded as IEEE 754 says, which a
/// GPU's are not.
std::vector<Word> model_answers(Unit unit, std::span<const Word> operands, unsigned shared_words);

/// What value `index` of the approximate unit approximates.
double approximated_at(std::span<const Word> operands, unsigned index);

/// Element `index` of a plane that holds values of the type.
double element_at(std::span<const Word> plane, Dtype type, std::size_t index);
void set_element(std::span<Word> plane, Dtype type, std::size_t index, double value);

}  // namespace gpudiag::sm_sweep
