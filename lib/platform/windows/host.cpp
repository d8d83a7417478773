#include "lib/platform/host.hpp"

#include <malloc.h>
#include <windows.h>

#include <algorithm>
#include <bit>
#include <new>

namespace gpudiag {

void* allocate_host(std::size_t bytes) {
    // Memory is pinned by the page, so a large array starts one.
    constexpr std::size_t page = 4096;
    void* const memory =
        _aligned_malloc(std::max<std::size_t>(bytes, 1), bytes >= page ? page : 64);
    if (memory == nullptr) {
        throw std::bad_alloc();
    }
    return memory;
}

void free_host(void* memory) { _aligned_free(memory); }

HostShare available_on_host(const std::filesystem::path& /*root*/) {
    DWORD_PTR own_cores = 0;
    DWORD_PTR all_cores = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &own_cores, &all_cores);
    // A process whose threads span several groups of 64 cores gets no mask.
    const std::size_t cores = own_cores != 0 ? std::popcount(own_cores) : most_host_threads;
    MEMORYSTATUSEX memory{.dwLength = sizeof memory};
    return {.threads = std::min(cores, most_host_threads),
            .bytes = GlobalMemoryStatusEx(&memory) != 0
                         ? std::min(memory.ullAvailPhys, memory.ullAvailPageFile)
                         : SIZE_MAX};
}

}  // namespace gpudiag
