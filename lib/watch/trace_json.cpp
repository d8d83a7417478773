#include "lib/watch/trace_json.hpp"

#include "lib/record/json_fields.hpp"

namespace gpudiag {
namespace {

/// Most fields of most events are 0, and are left out.
// NOLINTNEXTLINE(misc-no-recursion): only as deep as the events' own structs.
Json without_defaults(const Json& json, const Json& defaults) {
    Json rest = Json::object();
    for (const auto& [key, value] : json.items()) {
        if (const Json& usual = defaults.at(key); value != usual) {
            rest[key] = value.is_object() ? without_defaults(value, usual) : value;
        }
    }
    return rest;
}

template <class T>
Json brief_json(const T& value) {
    const Json json = value;
    return json.is_object() ? without_defaults(json, T{}) : json;
}

template <class T>
T from_brief_json(const Json& json) {
    Json whole = T{};
    whole.merge_patch(json);
    return whole.get<T>();
}

}  // namespace
}  // namespace gpudiag

template <class T, std::size_t Capacity>
struct nlohmann::adl_serializer<gpudiag::FixedList<T, Capacity>> {
    static void to_json(gpudiag::Json& json, const gpudiag::FixedList<T, Capacity>& list) {
        json = gpudiag::Json::array();
        std::ranges::transform(list, std::back_inserter(json), gpudiag::brief_json<T>);
    }
    static void from_json(const gpudiag::Json& json, gpudiag::FixedList<T, Capacity>& list) {
        std::ranges::transform(json, std::back_inserter(list), gpudiag::from_brief_json<T>);
    }
};

namespace gpudiag {
GPUDIAG_JSON_FIELDS(Range, begin, end)
}  // namespace gpudiag

namespace gpudiag::trace {
GPUDIAG_JSON_FIELDS(CountsByWidth, of_16, of_32, of_64)
GPUDIAG_JSON_FIELDS(Projection, signed_sum, squares)
GPUDIAG_JSON_FIELDS(Statistics, hash, unordered_hash, poison, finite_poison, near_poison, quieted,
                    huge, nans, infinities, nans_on_finite_poison, even, odd)
GPUDIAG_JSON_FIELDS(PoisonRuns, count, first, last)
GPUDIAG_JSON_FIELDS(Contents, statistics, runs, has_fingerprint)
GPUDIAG_JSON_FIELDS(Named, id, text)
GPUDIAG_JSON_FIELDS(Frame, file, offset)
GPUDIAG_JSON_FIELDS(Place, id, frames)
GPUDIAG_JSON_FIELDS(Started, attachment, driver_cuda_version, sees_arguments)
GPUDIAG_JSON_FIELDS(DeviceUsed, index, name, uuid, pci, compute_capability, most_shared_bytes,
                    can_scan)
GPUDIAG_JSON_FIELDS(Call, name, thread, place, start_ns, duration_ns)
GPUDIAG_JSON_FIELDS(Allocated, call, buffer, bytes, pitch, guard_bytes, is_poisoned, is_mapping)
GPUDIAG_JSON_FIELDS(Freed, call, buffer)
GPUDIAG_JSON_FIELDS(Location, space, buffer, offset, pitch)
GPUDIAG_JSON_FIELDS(Copied, call, id, stream, from, to, row_bytes, rows, stated, will_be_examined)
GPUDIAG_JSON_FIELDS(Examined, copy, contents, saved_file)
GPUDIAG_JSON_FIELDS(Pointer, parameter, target, buffer, offset)
GPUDIAG_JSON_FIELDS(Launched, call, id, stream, kernel, grid, block, shared_bytes, pointers, sizes,
                    scalar_hash, struct_hash, will_be_scanned)
GPUDIAG_JSON_FIELDS(ScannedBuffer, buffer, bytes, statistics, overrun_bytes)
GPUDIAG_JSON_FIELDS(Scanned, launch, buffers)
GPUDIAG_JSON_FIELDS(Waited, call, stream, for_all)
GPUDIAG_JSON_FIELDS(Noted, call, fact)
GPUDIAG_JSON_FIELDS(Failed, call, kind, status, is_from_runtime, reason, status_text, launch,
                    most_threads, most_shared_bytes, copy, bytes, free_bytes)
}  // namespace gpudiag::trace

namespace gpudiag::watch {
namespace {

constexpr std::array<std::string_view, std::variant_size_v<trace::Event>> event_names{
    "named",    "place",    "started", "device", "allocated", "freed", "copied",
    "examined", "launched", "scanned", "waited", "noted",     "failed"};

template <std::size_t Index = 0>
trace::Event event_in(const Json& json) {
    if constexpr (Index + 1 < event_names.size()) {
        if (!json.contains(event_names[Index])) {
            return event_in<Index + 1>(json);
        }
    }
    return from_brief_json<std::variant_alternative_t<Index, trace::Event>>(
        json.at(std::string(event_names[Index])));
}

}  // namespace

std::string json_line(const trace::Event& event) {
    Json json;
    std::visit(
        [&](const auto& body) {
            json[std::string(event_names.at(event.index()))] = brief_json(body);
        },
        event);
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

trace::Event parse_event(std::string_view line) { return event_in(Json::parse(line)); }

}  // namespace gpudiag::watch
