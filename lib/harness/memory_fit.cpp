#include "lib/harness/memory_fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "lib/base/text.hpp"

namespace gpudiag {
namespace {

struct Limit {
    std::string name;
    std::size_t count = 0;
};

std::optional<Limit> size_that_fits(const Descriptor& check, const Params& params,
                                    const MemoryBudget& budget) {
    for (const std::string& size : check.sizes) {
        const auto fits = [&](std::size_t count) {
            const Params smaller = params.with(size, std::to_string(count));
            return budget.holds(check.footprint(smaller, budget.host.threads));
        };
        // Of a size that would have to shrink to nothing, another is the real trouble.
        const std::size_t largest = largest_fitting(params.count(size), fits);
        if (largest > 1 || (largest == 1 && size == check.sizes.back())) {
            return Limit{size, rounded_down(largest)};
        }
    }
    return std::nullopt;
}

[[noreturn]] void refuse(const Footprint& need, const MemoryBudget& budget, std::string advice) {
    const bool device_is_short = !budget.shared && need.device_bytes > budget.usable_on_device();
    const char* const where = device_is_short ? "GPU" : "host";
    const double host_need = need.host_bytes + (budget.shared ? need.device_bytes : 0);
    throw Error(
        {.cause = Cause::out_of_memory,
         .summary = fmt::format("this size does not fit the {}'s memory", where),
         .evidence = fmt::format(
             "It needs {} of {} memory, and {} can be had.",
             bytes_text(device_is_short ? need.device_bytes : host_need), where,
             bytes_text(device_is_short ? budget.usable_on_device() : budget.usable_on_host())),
         .advice = std::move(advice),
         .stage = "checking for room"});
}

}  // namespace

double MemoryBudget::usable_on_host() const {
    const auto free = static_cast<double>(host.bytes);
    return std::max(0.0, (0.95 * free) - std::min(free / 2, 384 * mib));
}

double MemoryBudget::usable_on_device() const {
    return std::max(0.0, static_cast<double>(device_bytes) - (128 * mib));
}

bool MemoryBudget::holds(const Footprint& need) const {
    if (shared) {
        return need.host_bytes + need.device_bytes <= usable_on_host();
    }
    return need.host_bytes <= usable_on_host() && need.device_bytes <= usable_on_device();
}

std::size_t largest_fitting(std::size_t most, const std::function<bool(std::size_t)>& fits) {
    std::size_t low = 0;
    while (low < most) {
        const std::size_t middle = most - ((most - low) / 2);
        if (fits(middle)) {
            low = middle;
        } else {
            most = middle - 1;
        }
    }
    return low;
}

void require_fit(const Descriptor& check, const Params& params, const MemoryBudget& budget) {
    const Footprint need = check.footprint(params, budget.host.threads);
    if (!budget.holds(need)) {
        const auto size = size_that_fits(check, params, budget);
        refuse(need, budget,
               size ? fmt::format("--{} {} would fit", size->name, size->count)
                    : "lower the sizes, or free some memory");
    }
}

Params shrunk_to_fit(const Descriptor& check, const Params& params, const MemoryBudget& budget) {
    const auto size = budget.holds(check.footprint(params, budget.host.threads))
                          ? std::nullopt
                          : size_that_fits(check, params, budget);
    return size ? params.with(size->name, std::to_string(size->count)) : params;
}

void require_fit(const Footprint& need, const MemoryBudget& budget) {
    if (!budget.holds(need)) {
        refuse(need, budget, "use smaller arrays, or free some memory");
    }
}

}  // namespace gpudiag
