// Right and mistaken programs that use the driver API alone.

#include <cuda.h>

#include "scripts/programs/program.cuh"

constexpr unsigned n = 100'000;

/// if (i < n) y[i] = i
constexpr const char* code = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry number(.param .u64 y, .param .u32 n) {
    .reg .u32 %r<5>;
    .reg .u64 %a<2>;
    .reg .pred %p;
    mov.u32 %r0, %ctaid.x;
    mov.u32 %r1, %ntid.x;
    mov.u32 %r2, %tid.x;
    mad.lo.u32 %r3, %r0, %r1, %r2;
    ld.param.u32 %r4, [n];
    ld.param.u64 %a0, [y];
    cvta.to.global.u64 %a0, %a0;
    mad.wide.u32 %a1, %r3, 4, %a0;
    setp.lt.u32 %p, %r3, %r4;
    @%p st.global.u32 [%a1], %r3;
    ret;
})";

CUfunction start_and_load() {
    CUcontext context = nullptr;
    CUmodule module = nullptr;
    CUfunction kernel = nullptr;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    cuModuleLoadData(&module, code);
    cuModuleGetFunction(&kernel, module, "number");
    return kernel;
}

CUdeviceptr plain_memory() {
    CUdeviceptr y = 0;
    cuMemAlloc(&y, n * sizeof(unsigned));
    return y;
}

CUdeviceptr mapped_memory() {
    const CUmemLocation gpu{CU_MEM_LOCATION_TYPE_DEVICE, 0};
    const CUmemAllocationProp kind{.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = gpu};
    const CUmemAccessDesc access{gpu, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    const std::size_t bytes = 2 << 20;
    CUmemGenericAllocationHandle handle = 0;
    CUdeviceptr y = 0;
    if (cuMemCreate(&handle, bytes, &kind, 0) != CUDA_SUCCESS ||
        cuMemAddressReserve(&y, bytes, 0, 0, 0) != CUDA_SUCCESS ||
        cuMemMap(y, bytes, 0, handle, 0) != CUDA_SUCCESS ||
        cuMemSetAccess(y, bytes, &access, 1) != CUDA_SUCCESS) {
        std::exit(1);
    }
    return y;
}

std::vector<unsigned> numbers(CUdeviceptr (*memory)(), unsigned blocks) {
    CUfunction kernel = start_and_load();
    CUdeviceptr y = memory();
    unsigned count = n;
    void* arguments[] = {&y, &count};
    cuLaunchKernel(kernel, blocks, 1, 1, 256, 1, 1, 0, nullptr, arguments, nullptr);
    std::vector<unsigned> values(n);
    cuMemcpyDtoH(values.data(), y, n * sizeof(unsigned));
    return values;
}

int main(int argc, char** argv) {
    return run_named(
        argc, argv,
        {{"driver-api", [] { require(numbers(plain_memory, blocks_for(n)).back() == n - 1); }},
         {"virtual-memory", [] { require(numbers(mapped_memory, blocks_for(n)).back() == n - 1); }},
         {"driver-api-grid-rounded-down", [] { print_sum(numbers(plain_memory, n / 256)); }}});
}
