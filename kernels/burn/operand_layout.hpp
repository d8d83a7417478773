#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lib/base/dtype.hpp"

/// How large operands are built from a few lines whose products the CPU knows. A line is a row
/// of A or a column of B. The GPU and the CPU share these rules.
namespace gpudiag::burn {

/// The pool has this many lines for A, and as many for B.
inline constexpr std::size_t pool_lines = 32;
inline constexpr std::size_t pool_answers = pool_lines * pool_lines;

/// Lines are moved in words, whatever their type.
using Word = std::uint64_t;

enum class Operand : std::uint8_t { a, b };

/// The first two have one right answer in any order, and the third shows which order is taken.
/// Dense data draws the most power, and `straining` is of a kind that changes from phase to phase.
enum class OperandKind : std::uint8_t { one_hot, integers, order_probe, dense, straining };
inline constexpr std::size_t kind_count = 5;

constexpr bool is_dense(OperandKind kind) { return kind >= OperandKind::order_probe; }

/// C is `side` × `side`. A and B have `side` lines each, of `line_bytes`.
struct ProductSize {
    Dtype type = Dtype::fp32;
    std::size_t side = 0;
    std::size_t line_bytes = 0;

    [[nodiscard]] constexpr std::size_t depth() const { return line_bytes / format_of(type).bytes; }
    [[nodiscard]] constexpr std::size_t outputs() const { return side * side; }
    [[nodiscard]] constexpr std::size_t operand_bytes() const { return 2 * side * line_bytes; }
    [[nodiscard]] constexpr double flops() const {
        return 2 * static_cast<double>(outputs() * depth());
    }
};

/// Which of the pool's lines, or which of their products, and with which sign.
struct PoolEntry {
    std::size_t index = 0;
    bool negated = false;

    /// Taken from zero, since a sum that cancels is +0 whatever the signs of its terms.
    template <class T>
    [[nodiscard]] constexpr T with_sign(T value) const {
        return negated ? T{0} - value : value;
    }
};

/// One arrangement of a pool into A and B.
struct OperandLayout {
    OperandKind kind = OperandKind::one_hot;
    std::uint64_t key = 0;

    /// Each run of `pool_lines` lines has all of the pool's. So every tile of C has every answer,
    /// and all multiprocessors do the same sums.
    [[nodiscard]] constexpr PoolEntry line(Operand operand, std::size_t line) const {
        const std::uint64_t bits = draw(static_cast<unsigned>(operand), line / pool_lines);
        const std::size_t within = line % pool_lines;
        return {.index = (bits >> 59U) ^ within, .negated = (bits >> (16 + within)) % 2 != 0};
    }

    /// Whether this word of every line changes sign: in A and in B, so that no term does.
    [[nodiscard]] constexpr bool flips(std::size_t word) const { return draw(2, word) >> 63U != 0; }

    [[nodiscard]] constexpr PoolEntry answer(std::size_t row, std::size_t col) const {
        const PoolEntry a = line(Operand::a, row);
        const PoolEntry b = line(Operand::b, col);
        return {.index = (a.index * pool_lines) + b.index, .negated = a.negated != b.negated};
    }

private:
    [[nodiscard]] constexpr std::uint64_t draw(unsigned stream, std::size_t index) const {
        constexpr std::uint64_t odd = 0x9e37'79b9'7f4a'7c15;
        const std::uint64_t first = (key + (4 * index) + stream) * odd;
        return (first ^ (first >> 32U)) * odd;
    }
};

/// How to change the sign of every value in a word.
struct Negation {
    Word signs = 0;
    bool integers = false;  ///< Bytes in two's complement.

    static constexpr Negation of(Dtype type) {
        Negation negation{.integers = type == Dtype::int8};
        const std::size_t width = 8 * format_of(type).bytes;
        for (std::size_t end = width; end <= 64; end += width) {
            negation.signs |= Word{1} << (end - 1);
        }
        return negation;
    }

    [[nodiscard]] constexpr Word operator()(Word word) const {
        // Invert and add one, with no carry from byte to byte.
        return integers ? ((~word & ~signs) + (signs >> 7U)) ^ (~word & signs) : word ^ signs;
    }
};

/// The work of laying out A and, behind it, B.
struct OperandFill {
    OperandLayout layout;
    Negation negate;
    std::size_t side = 0;
    std::size_t line_words = 0;
    const Word* operand_pool = nullptr;  ///< A's lines, then B's.
    Word* operands = nullptr;

    /// Writes every `step`th word of one of the 2 · `side` lines.
    constexpr void write(std::size_t line, std::size_t first, std::size_t step) const {
        const bool in_b = line >= side;
        const PoolEntry source =
            layout.line(in_b ? Operand::b : Operand::a, in_b ? line - side : line);
        const Word* const from =
            operand_pool + (((in_b ? pool_lines : 0) + source.index) * line_words);
        Word* const to = operands + (line * line_words);
        for (std::size_t i = first; i < line_words; i += step) {
            to[i] = source.negated != layout.flips(i) ? negate(from[i]) : from[i];
        }
    }
};

/// What the device found in the products of one layout, which are numbered from 1.
struct Counters {
    unsigned long long compared = 0;
    unsigned long long wrong_values = 0;
    unsigned wrong_products = 0;
    unsigned first_wrong = 0;
    unsigned last_wrong = 0;
};

/// What products of one kind must equal.
template <class Out>
struct Answers {
    /// The products of the pool's lines, or a whole C, which is good for one layout alone.
    std::span<const Out> values;
    bool any_zero = false;  ///< The sign of a zero is free.

    [[nodiscard]] constexpr bool is_whole() const { return values.size() != pool_answers; }

    [[nodiscard]] constexpr Out at(const OperandLayout& layout, std::size_t side, std::size_t row,
                                   std::size_t col) const {
        if (is_whole()) {
            return values[(row * side) + col];
        }
        const PoolEntry source = layout.answer(row, col);
        return source.with_sign(values[source.index]);
    }

    /// Poison and NaN equal nothing.
    [[nodiscard]] constexpr bool accepts(Out actual, Out expected) const {
        return actual == expected && (any_zero || bits_of(actual) == bits_of(expected));
    }
};

/// The work of checking one product, keeping it if it is the first wrong one, and poisoning it.
template <class Out>
struct ProductCheck {
    OperandLayout layout;
    unsigned number = 0;
    std::size_t side = 0;
    Out* c = nullptr;
    Answers<Out> answers;
    Out* kept = nullptr;
    Counters* counters = nullptr;

    [[nodiscard]] constexpr bool accepts(Out actual, std::size_t row, std::size_t col) const {
        return answers.accepts(actual, answers.at(layout, side, row, col));
    }
};

}  // namespace gpudiag::burn
