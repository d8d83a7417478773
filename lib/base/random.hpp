#pragma once

#include <cstddef>
#include <cstdint>

namespace gpudiag {

/// A counter-based generator: value number `index` of a stream needs no other, so arrays fill in
/// parallel. It uses integers and basic IEEE operations alone, and is the same on every machine.
class Random {
public:
    constexpr explicit Random(std::uint64_t seed) : key_(mix(seed)) {}

    /// An independent generator, one for each label.
    [[nodiscard]] constexpr Random stream(std::uint64_t label) const { return Random(bits(label)); }

    [[nodiscard]] constexpr std::uint64_t bits(std::uint64_t index) const {
        return mix(key_ + ((index + 1) * golden_ratio));
    }

    /// From 0 to `count` - 1. The bias is `count` / 2^64.
    [[nodiscard]] constexpr std::size_t below(std::uint64_t index, std::size_t count) const {
        return bits(index) % count;
    }

    /// In [0, 1), with 53 random bits.
    [[nodiscard]] constexpr double unit(std::uint64_t index) const {
        return static_cast<double>(static_cast<std::int64_t>(bits(index) >> 11U)) * 0x1p-53;
    }

    /// In [-1, 1).
    [[nodiscard]] constexpr double signed_unit(std::uint64_t index) const {
        return (2 * unit(index)) - 1;
    }

    /// Mean 0 and variance 1, and nearly normal: the sum of twelve uniform numbers, less 6.
    [[nodiscard]] constexpr double normal(std::uint64_t index) const {
        std::uint64_t sum = 0;
        for (std::uint64_t draw = 0; draw < 3; ++draw) {
            for (std::uint64_t word = bits((4 * index) + draw), i = 0; i < 4; ++i, word >>= 16U) {
                sum += word & 0xffffU;
            }
        }
        // The last draw fills the low bits, and makes up for the mean that 16-bit steps lose.
        return ((static_cast<double>(sum) + (12 * unit((4 * index) + 3))) * 0x1p-16) - 6;
    }

private:
    static constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;

    /// SplitMix64's finaliser (Steele, Lea and Flood, with Stafford's constants).
    static constexpr std::uint64_t mix(std::uint64_t x) {
        x = (x ^ (x >> 30U)) * 0xbf58'476d'1ce4'e5b9;
        x = (x ^ (x >> 27U)) * 0x94d0'49bb'1331'11eb;
        return x ^ (x >> 31U);
    }

    std::uint64_t key_;
};

}  // namespace gpudiag
