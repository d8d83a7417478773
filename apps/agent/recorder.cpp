#include "apps/agent/recorder.hpp"

#include "lib/platform/own_process.hpp"

namespace gpudiag::agent {
namespace {

constexpr std::size_t most_names = 50'000;
constexpr std::size_t most_places = 10'000;

}  // namespace

trace::NameId Recorder::name(std::string_view text) {
    const std::scoped_lock lock(mutex_);
    const std::string key(text);
    if (const auto known = names_.find(key); known != names_.end()) {
        return known->second;
    }
    if (text.empty() || names_.size() == most_names) {
        return 0;
    }
    const auto id = static_cast<trace::NameId>(names_.size() + 1);
    names_.emplace(key, id);
    writer_.write(trace::Named{id, key});
    return id;
}

trace::PlaceId Recorder::place() {
    ++places_taken_;
    std::array<void*, 32> room{};
    const std::span<void*> stack = call_stack(room);
    std::uint64_t key = 0;
    for (const void* address : stack) {
        key = trace::mix(key + std::bit_cast<std::uint64_t>(address));
    }
    {
        const std::scoped_lock lock(mutex_);
        if (const auto known = places_.find(key);
            known != places_.end() || places_.size() >= most_places) {
            return known != places_.end() ? known->second : 0;
        }
    }
    // Not under the lock: a thread that is loading a library may be waiting for it.
    trace::Place place;
    for (const void* address : stack) {
        const CodeAddress code = locate_code(address);
        place.frames.push_back({name(code.file), code.offset});
    }
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = places_.emplace(key, places_.size() + 1);
    place.id = entry->second;
    if (is_new) {
        writer_.write(place);
    }
    return place.id;
}

}  // namespace gpudiag::agent
