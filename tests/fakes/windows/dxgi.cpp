// A DXGI that knows the strict driver's GPU, on which this process has used 100 MiB of its 300.

// dxgi1_4.h then declares each interface as a table of functions, which can be filled in part.
#define CINTERFACE
#include <dxgi1_4.h>

#include <cstring>

namespace {

IDXGIAdapter3Vtbl adapter_functions{
    .Release = [](IDXGIAdapter3*) -> ULONG { return 1; },
    .QueryVideoMemoryInfo = [](IDXGIAdapter3*, UINT, DXGI_MEMORY_SEGMENT_GROUP group,
                               DXGI_QUERY_VIDEO_MEMORY_INFO* memory) -> HRESULT {
        *memory = {.Budget = 300U << 20U, .CurrentUsage = 100U << 20U};
        return group == DXGI_MEMORY_SEGMENT_GROUP_LOCAL ? S_OK : E_INVALIDARG;
    }};
IDXGIAdapter3 the_adapter{&adapter_functions};

HRESULT find_adapter(IDXGIFactory4* /*factory*/, LUID id, REFIID /*riid*/, void** found) {
    *found = std::memcmp(&id, "strict!", sizeof id) == 0 ? &the_adapter : nullptr;
    return *found != nullptr ? S_OK : DXGI_ERROR_NOT_FOUND;
}

IDXGIFactory4Vtbl factory_functions{.Release = [](IDXGIFactory4*) -> ULONG { return 1; },
                                    .EnumAdapterByLuid = find_adapter};
IDXGIFactory4 the_factory{&factory_functions};

}  // namespace

HRESULT CreateDXGIFactory1(REFIID /*riid*/, void** factory) {
    *factory = &the_factory;
    return S_OK;
}
