#pragma once

#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <string>

namespace gpudiag {

/// On Linux it is in huge pages where it is large. Throws `std::bad_alloc`.
void* allocate_host(std::size_t bytes);
void free_host(void* memory);

/// Empty if it is not set.
inline std::string environment_variable(const char* name) {
    const char* const value = std::getenv(name);
    return value != nullptr ? value : "";
}

/// OpenBLAS has work buffers for at least this many callers at once.
inline constexpr std::size_t most_host_threads = 48;

/// What a process may use of this machine.
struct HostShare {
    std::size_t threads = 1;
    std::size_t bytes = 0;
    std::size_t workers_on_gpu = 1;  ///< More than one where a GPU is named several times.
};

/// The cores and the free memory, within the limits of this process and its control groups.
/// `root` is where /proc and /sys are found.
HostShare available_on_host(const std::filesystem::path& root = "/");

}  // namespace gpudiag
