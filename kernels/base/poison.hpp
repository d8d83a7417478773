#pragma once

#include <cstddef>
#include <cstdint>

namespace gpudiag {

/// What memory holds until something writes it. As a float, and twice over as a double, it is a
/// NaN with a payload that no arithmetic makes; as an integer it is past every index and sum.
inline constexpr std::uint32_t poison_word = 0x7ff9'dead;

/// The poison of a value that is `bytes` long: 4 or 8.
constexpr std::uint64_t poison_bits(std::size_t bytes) {
    return bytes == 8 ? (std::uint64_t{poison_word} << 32U) | poison_word : poison_word;
}

/// The byte at `offset` from the start of poisoned memory.
constexpr std::byte poison_byte(std::size_t offset) {
    return static_cast<std::byte>((poison_word >> (offset % 4 * 8)) & 0xffU);
}

}  // namespace gpudiag
