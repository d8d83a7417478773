#pragma once

#include <nlohmann/json.hpp>

#include <optional>

#include "lib/base/names.hpp"
#include "lib/base/time.hpp"
#include "lib/record/serialise.hpp"

// NOLINTBEGIN(misc-use-anonymous-namespace): they are looked up in the namespace of their type.
/// NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE for JSON that keeps its fields in order, which that macro
/// serves only from version 3.12 on.
#define GPUDIAG_JSON_FIELDS(Type, ...)                                                           \
    [[maybe_unused]] static void to_json(Json& nlohmann_json_j, const Type& nlohmann_json_t) {   \
        NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))                 \
    }                                                                                            \
    [[maybe_unused]] static void from_json(const Json& nlohmann_json_j, Type& nlohmann_json_t) { \
        NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__))               \
    }
// NOLINTEND(misc-use-anonymous-namespace)

template <gpudiag::NamedEnum Enum>
struct nlohmann::adl_serializer<Enum> {
    static void to_json(gpudiag::Json& json, Enum value) { json = gpudiag::name_of(value); }
    static void from_json(const gpudiag::Json& json, Enum& value) {
        value = gpudiag::from_name<Enum>(json.get<std::string>()).value();
    }
};

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
    static void to_json(gpudiag::Json& json, const std::optional<T>& value) {
        json = value ? gpudiag::Json(*value) : gpudiag::Json();
    }
    static void from_json(const gpudiag::Json& json, std::optional<T>& value) {
        value = json.is_null() ? std::nullopt : std::optional(json.get<T>());
    }
};

template <>
struct nlohmann::adl_serializer<gpudiag::Seconds> {
    static void to_json(gpudiag::Json& json, gpudiag::Seconds value) { json = value.count(); }
    static void from_json(const gpudiag::Json& json, gpudiag::Seconds& value) {
        value = gpudiag::Seconds(json.get<double>());
    }
};
