#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace gpudiag {

/// nvcc before 12.8 cannot evaluate `std::to_array`, so headers that kernels see use this.
template <class... Texts>
constexpr std::array<std::string_view, sizeof...(Texts)> name_list(Texts... texts) {
    return {texts...};
}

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
