#include "apps/gpudiag/commands/diff/pairing.hpp"

#include <algorithm>
#include <list>

#include "lib/record/serialise.hpp"

namespace gpudiag::diff {
namespace {

bool is_same_card(const DeviceId& a, const DeviceId& b) {
    return !a.uuid.empty() && short_id(a) == short_id(b);
}

/// For each of the old devices, the new one in its place.
std::vector<std::optional<DeviceId>> counterparts(const std::vector<DeviceId>& before,
                                                  std::vector<DeviceId> after) {
    std::vector<std::optional<DeviceId>> found(before.size());
    for (const bool takes_any : {false, true}) {
        for (std::size_t i = 0; i < before.size(); ++i) {
            const auto match = std::ranges::find_if(after, [&](const DeviceId& device) {
                return takes_any || is_same_card(device, before[i]);
            });
            if (!found[i] && match != after.end()) {
                found[i] = *match;
                after.erase(match);
            }
        }
    }
    return found;
}

}  // namespace

std::vector<DeviceId> devices_of(const Record& record) {
    std::vector<DeviceId> devices;
    for (const Result& result : record.results) {
        if (std::ranges::count(devices, result.device) == 0) {
            devices.push_back(result.device);
        }
    }
    return devices;
}

std::vector<Pair> pairs_of(const Record& before, const Record& after) {
    const std::vector<DeviceId> old_devices = devices_of(before);
    const auto new_devices = counterparts(old_devices, devices_of(after));
    std::list<const Result*> unpaired;
    std::ranges::transform(after.results, std::back_inserter(unpaired),
                           [](const Result& result) { return &result; });

    std::vector<Pair> pairs;
    for (const Result& old : before.results) {
        const auto& device =
            new_devices[std::ranges::find(old_devices, old.device) - old_devices.begin()];
        // Where CUDA does not start, a report has one result for all the cases of a check.
        const auto match = std::ranges::find_if(unpaired, [&](const Result* result) {
            return result->device == device && result->check == old.check &&
                   (result->case_name == old.case_name || result->case_name == result->check ||
                    old.case_name == old.check);
        });
        pairs.push_back({&old, match != unpaired.end() ? *match : nullptr});
        if (match != unpaired.end()) {
            unpaired.erase(match);
        }
    }
    std::ranges::transform(unpaired, std::back_inserter(pairs),
                           [](const Result* result) { return Pair{nullptr, result}; });
    return pairs;
}

}  // namespace gpudiag::diff
