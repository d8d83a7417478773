#include "lib/platform/host.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <new>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/range.hpp"

namespace gpudiag {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kib = 1024;
constexpr std::size_t huge_page = 2 * kib * kib;

/// Address space that a thread reserves: 128 MiB for OpenBLAS, 64 MiB for malloc, and a stack.
/// OpenBLAS waits for ever if it is refused its part.
constexpr std::size_t address_space_per_thread = 208 * kib * kib;

/// The number that follows the word `key` in a file; with no key, the first word.
std::optional<std::size_t> read_number(const fs::path& file, const std::string& key = "") {
    std::ifstream in(file);
    for (std::string word; !key.empty() && word != key && in >> word;) {
    }
    long long number = 0;
    return in >> number && number >= 0 ? std::optional<std::size_t>(number) : std::nullopt;
}

/// The control groups of this process and all their parents, of version 1 or 2.
std::vector<fs::path> control_groups(const fs::path& root) {
    std::vector<fs::path> groups;
    std::ifstream in(root / "proc/self/cgroup");
    for (std::string id, controllers, path; std::getline(in, id, ':') &&
                                            std::getline(in, controllers, ':') &&
                                            std::getline(in, path);) {
        groups.push_back(root / "sys/fs/cgroup" / controllers);
        for (const auto& part : fs::path(path).relative_path()) {
            groups.push_back(groups.back() / part);
        }
    }
    return groups;
}

std::optional<std::size_t> free_in_group(const fs::path& group) {
    const bool v2 = fs::exists(group / "memory.max");
    const auto limit = read_number(group / (v2 ? "memory.max" : "memory.limit_in_bytes"));
    const auto used = read_number(group / (v2 ? "memory.current" : "memory.usage_in_bytes"));
    if (!limit || !used) {
        return std::nullopt;
    }
    const std::string prefix = v2 ? "" : "total_";
    const std::size_t cache =
        read_number(group / "memory.stat", prefix + "inactive_file").value_or(0) +
        read_number(group / "memory.stat", prefix + "active_file").value_or(0);
    return *limit - std::min(*limit, *used - std::min(*used, cache));
}

std::optional<std::size_t> cores_in_group(const fs::path& group) {
    auto quota = read_number(group / "cpu.cfs_quota_us");
    auto period = read_number(group / "cpu.cfs_period_us");
    if (const auto v2_quota = read_number(group / "cpu.max")) {
        quota = v2_quota;
        period = read_number(group / "cpu.max", std::to_string(*v2_quota));
    }
    return quota && period && *period > 0 ? std::optional(ceil_div(*quota, *period)) : std::nullopt;
}

/// Fits the share under `ulimit -v` or `ulimit -d`, giving threads at most half of what is left.
void fit_under(decltype(RLIMIT_AS) resource, std::size_t used, HostShare& share) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
        return;
    }
    const std::size_t left = limit.rlim_cur - std::min<std::size_t>(limit.rlim_cur, used);
    share.threads = std::clamp<std::size_t>(left / 2 / address_space_per_thread, 1, share.threads);
    const std::size_t reserved = (share.threads + 1) * address_space_per_thread;
    share.bytes = std::min(share.bytes, left - std::min(left, reserved));
}

}  // namespace

void* allocate_host(std::size_t bytes) {
    const std::size_t alignment = bytes >= huge_page ? huge_page : 64;
    const std::size_t size = round_up(std::max<std::size_t>(bytes, 1), alignment);
    void* memory = std::aligned_alloc(alignment, size);
    if (memory == nullptr) {
        throw std::bad_alloc();
    }
    if (alignment == huge_page) {
        madvise(memory, size, MADV_HUGEPAGE);  // A hint: nothing is lost if it is refused.
    }
    return memory;
}

void free_host(void* memory) { std::free(memory); }

HostShare available_on_host(const fs::path& root) {
    cpu_set_t cores;
    const int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    const auto free_kib = read_number(root / "proc/meminfo", "MemAvailable:");
    HostShare share{.threads = std::min<std::size_t>(count, most_host_threads),
                    .bytes = free_kib ? *free_kib * kib : SIZE_MAX};
    for (const fs::path& group : control_groups(root)) {
        share.bytes = std::min(share.bytes, free_in_group(group).value_or(SIZE_MAX));
        share.threads = std::min(share.threads, cores_in_group(group).value_or(SIZE_MAX));
    }
    const fs::path status = root / "proc/self/status";
    fit_under(RLIMIT_AS, read_number(status, "VmSize:").value_or(0) * kib, share);
    fit_under(RLIMIT_DATA, read_number(status, "VmData:").value_or(0) * kib, share);
    return share;
}

}  // namespace gpudiag
