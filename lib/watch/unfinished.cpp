#include "lib/watch/unfinished.hpp"

#include "lib/base/text.hpp"

namespace gpudiag::watch {

void UnfinishedLaunches::add(const LaunchPtr& launch, bool was_scanned) {
    constexpr std::size_t most_streams = 1024;
    constexpr std::size_t most_kernels = 16;
    if (was_scanned) {
        streams_.erase(launch->stream);
        return;
    }
    if (streams_.size() > most_streams) {
        streams_.erase(streams_.begin());
    }
    Stream& stream = streams_[launch->stream];
    if (stream.is_stuck) {
        return;
    }
    std::erase_if(stream.launches,
                  [&](const LaunchPtr& earlier) { return earlier->kernel == launch->kernel; });
    if (stream.launches.size() == most_kernels) {
        stream.launches.erase(stream.launches.begin());
    }
    stream.launches.push_back(launch);
    stream.is_stuck = launch->will_be_scanned;
}

void UnfinishedLaunches::add(const trace::Waited& wait) {
    if (wait.for_all) {
        streams_.clear();
    } else {
        streams_.erase(wait.stream);
    }
}

std::vector<LaunchPtr> UnfinishedLaunches::suspects() const {
    std::vector<LaunchPtr> launches;
    for (const auto& [id, stream] : streams_) {
        std::ranges::copy_if(
            stream.launches, std::back_inserter(launches), [&](const LaunchPtr& launch) {
                return std::ranges::count(launches, launch->kernel, &trace::Launched::kernel) == 0;
            });
    }
    std::ranges::sort(launches, {}, &trace::Launched::id);
    return launches;
}

std::string describe_suspects(const std::vector<LaunchPtr>& suspects, const Catalog& catalog) {
    constexpr std::size_t most_named = 4;
    std::vector<std::string> names;
    for (const LaunchPtr& launch :
         std::span(suspects).first(std::min(suspects.size(), most_named))) {
        names.push_back(catalog.describe(*launch));
    }
    if (suspects.size() > most_named) {
        names.push_back("one of " + count_of(suspects.size() - most_named, "other"));
    }
    return list_of(names, "or");
}

}  // namespace gpudiag::watch
