#pragma once

#include <cuda.h>

#include "lib/platform/shared_library.hpp"

namespace gpudiag::agent {

/// The driver's functions that the agent calls. It never calls the runtime, whose last error is the
/// program's. Constructing it throws if one is missing.
struct Driver {
    SharedLibrary library = SharedLibrary::open("libcuda.so.1").value();

// NOLINTBEGIN(bugprone-macro-parentheses): `member` is a name that is being declared.
#define GPUDIAG_MEMBER(member, function) \
    decltype(&(function)) member = GPUDIAG_FUNCTION(library, function)
    GPUDIAG_MEMBER(version, cuDriverGetVersion);
    GPUDIAG_MEMBER(error_string, cuGetErrorString);
    GPUDIAG_MEMBER(current_context, cuCtxGetCurrent);
    GPUDIAG_MEMBER(current_device, cuCtxGetDevice);
    GPUDIAG_MEMBER(device_name, cuDeviceGetName);
    GPUDIAG_MEMBER(device_uuid, cuDeviceGetUuid_v2);
    GPUDIAG_MEMBER(device_pci, cuDeviceGetPCIBusId);
    GPUDIAG_MEMBER(device_attribute, cuDeviceGetAttribute);
    GPUDIAG_MEMBER(load_module, cuModuleLoadData);
    GPUDIAG_MEMBER(get_function, cuModuleGetFunction);
    GPUDIAG_MEMBER(function_attribute, cuFuncGetAttribute);
    GPUDIAG_MEMBER(kernel_attribute, cuKernelGetAttribute);
    GPUDIAG_MEMBER(launch, cuLaunchKernel);
    GPUDIAG_MEMBER(launch_on_host, cuLaunchHostFunc);
    GPUDIAG_MEMBER(create_stream, cuStreamCreate);
    GPUDIAG_MEMBER(wait_for_stream, cuStreamSynchronize);
    GPUDIAG_MEMBER(is_capturing, cuStreamIsCapturing);
    GPUDIAG_MEMBER(exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
    GPUDIAG_MEMBER(allocate, cuMemAlloc_v2);
    GPUDIAG_MEMBER(memory_info, cuMemGetInfo_v2);
    GPUDIAG_MEMBER(address_range, cuMemGetAddressRange_v2);
    GPUDIAG_MEMBER(set_bytes, cuMemsetD8Async);
    GPUDIAG_MEMBER(register_host, cuMemHostRegister_v2);
    GPUDIAG_MEMBER(host_on_device, cuMemHostGetDevicePointer_v2);
    GPUDIAG_MEMBER(pointer_attributes, cuPointerGetAttributes);
#undef GPUDIAG_MEMBER
    // NOLINTEND(bugprone-macro-parentheses)

    // These are newer than CUDA 12.0, and may be null.
    using ParameterInfo = CUresult(void* function, std::size_t index, std::size_t* offset,
                                   std::size_t* size);
    using DumpLog = CUresult(unsigned* position, char* text, std::size_t* size, unsigned flags);
    ParameterInfo* function_parameter = library.find<ParameterInfo>("cuFuncGetParamInfo");
    ParameterInfo* kernel_parameter = library.find<ParameterInfo>("cuKernelGetParamInfo");
    DumpLog* dump_log = library.find<DumpLog>("cuLogsDumpToMemory");
};

}  // namespace gpudiag::agent
