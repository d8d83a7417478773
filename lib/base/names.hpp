#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace gpudiag {

/// An enum whose values count up from 0 gets its public names from an overload of `names_of`
/// beside it, which lists them in order.
template <class Enum>
concept NamedEnum = requires(Enum value) { std::span<const std::string_view>(names_of(value)); };

template <NamedEnum Enum>
constexpr std::string_view name_of(Enum value) {
    return names_of(value)[static_cast<std::size_t>(value)];
}

template <NamedEnum Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
    const auto names = names_of(Enum{});
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (names[i] == name) {
            return static_cast<Enum>(i);
        }
    }
    return std::nullopt;
}

using Names = std::span<const std::string_view>;

}  // namespace gpudiag
