#include "kernels/sm_sweep/arithmetic.cuh"
#include "kernels/sm_sweep/movement.cuh"
#include "kernels/sm_sweep/tensor_copy.cuh"
#include "kernels/sm_sweep/tensors.cuh"
#include "kernels/sm_sweep/unit_kernel.cuh"

namespace gpudiag::sm_sweep {
namespace {

template <Unit U>
__device__ void answer(const UnitTest& test) {
    if constexpr (U == Unit::fp32) {
        answer_floats<float>(test, FloatStep::fused, FloatStep::product_error);
    } else if constexpr (U == Unit::fp64) {
        answer_floats<double>(test, FloatStep::fused, FloatStep::root);
    } else if constexpr (U == Unit::fp16) {
        answer_halves(test);
    } else if constexpr (U == Unit::integer) {
        answer_integers(test);
    } else if constexpr (U == Unit::div_sqrt) {
        answer_floats<float>(test, FloatStep::quotient, FloatStep::root);
    } else if constexpr (U == Unit::approximate) {
        answer_approximately(test);
    } else if constexpr (U == Unit::shared_memory) {
        answer_from_shared_memory(test);
    } else if constexpr (U == Unit::registers) {
        answer_from_registers(test);
    } else if constexpr (U == Unit::shuffles) {
        answer_by_shuffles(test);
    } else if constexpr (U == Unit::atomics) {
        answer_by_atomics(test);
    } else if constexpr (U == Unit::tensor_copy) {
        answer_by_tensor_copy(test);
    } else {
        answer_tensors<U>(test);
    }
}

}  // namespace

GPUDIAG_UNIT_KERNEL(fp32)
GPUDIAG_UNIT_KERNEL(fp64)
GPUDIAG_UNIT_KERNEL(fp16)
GPUDIAG_UNIT_KERNEL(integer)
GPUDIAG_UNIT_KERNEL(div_sqrt)
GPUDIAG_UNIT_KERNEL(approximate)
GPUDIAG_UNIT_KERNEL(tensor_fp16)
GPUDIAG_UNIT_KERNEL(tensor_bf16)
GPUDIAG_UNIT_KERNEL(tensor_tf32)
GPUDIAG_UNIT_KERNEL(tensor_fp64)
GPUDIAG_UNIT_KERNEL(tensor_int8)
GPUDIAG_UNIT_KERNEL(tensor_fp8)
GPUDIAG_UNIT_KERNEL(shared_memory)
GPUDIAG_UNIT_KERNEL(registers)
GPUDIAG_UNIT_KERNEL(shuffles)
GPUDIAG_UNIT_KERNEL(atomics)
GPUDIAG_UNIT_KERNEL(tensor_copy)

}  // namespace gpudiag::sm_sweep
