#pragma once

#include <cstdint>

namespace gpudiag {

/// A word times a key of its place. In a sum of these, any one changed word changes the sum, since
/// the key is odd and so never 0. It takes only 32-bit products, which every vector unit has.
constexpr std::uint64_t keyed(std::uint32_t word, std::uint32_t place) {
    const std::uint32_t spread = (place + 1) * 0x9e3779b1U;
    const std::uint32_t key = ((spread ^ (spread >> 15U)) * 0x85ebca6bU) | 1U;
    return std::uint64_t{~word} * key;
}

}  // namespace gpudiag
