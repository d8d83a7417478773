#include <array>
#include <utility>

#include "kernels/runtime/launch.cuh"
#include "kernels/sm_sweep/arithmetic.cuh"
#include "kernels/sm_sweep/kernels.hpp"
#include "kernels/sm_sweep/movement.cuh"
#include "kernels/sm_sweep/tensors.cuh"

namespace gpudiag::sm_sweep {
namespace {

template <Unit U>
__global__ void __launch_bounds__(block_threads, 1)
    answer(UnitTest test, SmId* sms, unsigned first_block) {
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

using Kernel = void (*)(UnitTest, SmId*, unsigned);

template <std::size_t... Index>
Kernel kernel_for(Unit unit, std::index_sequence<Index...>) {
    const std::array<Kernel, sizeof...(Index)> kernels{answer<static_cast<Unit>(Index)>...};
    return kernels.at(static_cast<std::size_t>(unit));
}

Kernel kernel_for(Unit unit) {
    return kernel_for(unit, std::make_index_sequence<unit_names.size()>());
}

}  // namespace

bool has_code_for(Unit unit) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel_for(unit)), "cudaFuncGetAttributes");
    return attributes.ptxVersion >= first_capability(unit) &&
           (unit != Unit::tensor_fp8 || GPUDIAG_COMPILES_FP8);
}

void launch_unit_test(Stream stream, Unit unit, const UnitTest& test, SmId* sms, Range blocks) {
    const Kernel kernel = kernel_for(unit);
    std::size_t shared_bytes = 0;
    if (unit == Unit::shared_memory) {
        shared_bytes = test.shared_words * sizeof(Word);
        check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   static_cast<int>(shared_bytes)),
              "cudaFuncSetAttribute");
    }
    launch({name_of(unit), stream, {blocks.size(), block_threads}, shared_bytes}, kernel, test, sms,
           static_cast<unsigned>(blocks.begin));
}

}  // namespace gpudiag::sm_sweep
