#include "lib/platform/video_memory.hpp"

#include <dxgi1_4.h>
#include <wrl/client.h>

#include <algorithm>
#include <bit>

#include "lib/platform/shared_library.hpp"

namespace gpudiag {

std::optional<std::size_t> video_memory_left(
    const std::function<std::optional<AdapterId>()>& adapter) {
    const std::optional<AdapterId> id = adapter();
    const auto dxgi = id ? SharedLibrary::open("dxgi.dll") : std::nullopt;
    Microsoft::WRL::ComPtr<IDXGIFactory4> factory;
    Microsoft::WRL::ComPtr<IDXGIAdapter3> card;
    DXGI_QUERY_VIDEO_MEMORY_INFO memory{};
    if (!id || !dxgi ||
        FAILED(GPUDIAG_FUNCTION(*dxgi, CreateDXGIFactory1)(IID_PPV_ARGS(&factory))) ||
        FAILED(factory->EnumAdapterByLuid(std::bit_cast<LUID>(*id), IID_PPV_ARGS(&card))) ||
        FAILED(card->QueryVideoMemoryInfo(0, DXGI_MEMORY_SEGMENT_GROUP_LOCAL, &memory))) {
        return std::nullopt;
    }
    return memory.Budget - std::min(memory.Budget, memory.CurrentUsage);
}

}  // namespace gpudiag
