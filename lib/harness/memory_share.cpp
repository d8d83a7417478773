#include "lib/harness/memory_share.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.hpp"
#include "lib/harness/memory_fit.hpp"

namespace gpudiag {
namespace {

/// Enough to show how a check works.
constexpr double default_on_cpu = 64 * mib;

/// A share is of no more than this there: more of the host's memory would show nothing new.
constexpr double whole_on_cpu = 2048 * mib;

/// A desktop needs room for new windows, and a host for all its other programs.
double default_share(const DeviceFacts& device) {
    if (device.shares_host_memory) {
        return 0.25;
    }
    return device.has_watchdog ? 0.7 : 0.9;
}

}  // namespace

Parameter size_parameter() {
    return {.name = "size",
            .placeholder = "SIZE",
            .help =
                "Memory to use: 4GiB, or 80% of what is free (default 90%, and less if a display "
                "or the host shares it)",
            .parse = [](std::string_view text) {
                parse_size(text);
                return Value(std::string(text));
            }};
}

std::size_t memory_to_use(Context& context, std::size_t reserve) {
    Device& device = context.device();
    const DeviceFacts& facts = device.facts();
    const MemoryBudget budget = context.budget();
    // Asked afresh, since the libraries of earlier jobs hold some. Where the memory is the host's,
    // CUDA leaves out the file cache, which the system would give up.
    const std::size_t on_device = device.free_bytes() / budget.host.workers_on_gpu;
    const double free =
        facts.shares_host_memory ? budget.usable_on_host() : static_cast<double>(on_device);
    const double most = std::max(0.0, free - static_cast<double>(reserve));

    const Params& params = context.params();
    const Size size = params.given("size") ? parse_size(params.text("size"))
                                           : Size{.share = default_share(facts)};
    const double whole = facts.is_gpu() ? free : std::min(free, whole_on_cpu);
    double bytes = size.share > 0 ? std::min(size.share * whole, most) : size.bytes;
    if (!params.given("size") && !facts.is_gpu()) {
        bytes = std::min(bytes, default_on_cpu);
    }
    bytes = std::max(bytes, least_size);
    if (bytes > most) {
        throw Error({.cause = Cause::out_of_memory,
                     .summary = "this size does not fit the device's free memory",
                     .evidence = fmt::format(
                         "It needs {} and {} beside it, and {} is free.", bytes_text(bytes),
                         bytes_text(static_cast<double>(reserve)), bytes_text(free)),
                     .advice = most >= least_size
                                   ? fmt::format("--size {}MiB would fit",
                                                 rounded_down(static_cast<std::size_t>(most / mib)))
                                   : "see in nvidia-smi who holds the memory"});
    }
    return static_cast<std::size_t>(bytes);
}

}  // namespace gpudiag
