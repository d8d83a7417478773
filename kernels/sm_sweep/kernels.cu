#include "kernels/runtime/intrinsics.cuh"
#include "kernels/sm_sweep/arithmetic.cuh"
#include "kernels/sm_sweep/kernels.hpp"
#include "kernels/sm_sweep/movement.cuh"
#include "kernels/sm_sweep/tensors.cuh"

namespace gpudiag::sm_sweep {
namespace {

template <Unit U>
__device__ void answer(UnitTest test, SmId* sms, unsigned first_block) {
    const SmId sm = current_sm();
    const unsigned block = first_block + blockIdx.x;
    test.answers += std::size_t{block} * plane_words;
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
    } else {
        answer_tensors<U>(test);
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        sms[block] = sm_since(sm);
    }
}

}  // namespace

#define GPUDIAG_KERNEL(unit)                                       \
    extern "C" __global__ void __launch_bounds__(block_threads, 1) \
        gpudiag_test_##unit(const UnitLaunch part) {               \
        answer<Unit::unit>(part.test, part.sms, part.first_block); \
    }
GPUDIAG_KERNEL(fp32)
GPUDIAG_KERNEL(fp64)
GPUDIAG_KERNEL(fp16)
GPUDIAG_KERNEL(integer)
GPUDIAG_KERNEL(div_sqrt)
GPUDIAG_KERNEL(approximate)
GPUDIAG_KERNEL(tensor_fp16)
GPUDIAG_KERNEL(tensor_bf16)
GPUDIAG_KERNEL(tensor_tf32)
GPUDIAG_KERNEL(tensor_fp64)
GPUDIAG_KERNEL(tensor_int8)
GPUDIAG_KERNEL(tensor_fp8)
GPUDIAG_KERNEL(shared_memory)
GPUDIAG_KERNEL(registers)
GPUDIAG_KERNEL(shuffles)
GPUDIAG_KERNEL(atomics)

}  // namespace gpudiag::sm_sweep
