#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gpudiag {

/// One number as it was written.
struct Token {
    enum class Form : std::uint8_t {
        whole,    ///< Digits alone.
        decimal,  ///< With a point or an exponent.
        exact,    ///< Hexadecimal, NaN or infinity.
    };

    double value = 0;
    Form form = Form::exact;
    int digits = 0;           ///< Significant ones.
    int fraction_digits = 0;  ///< Those written after the mark.
    int decimals = 0;         ///< The same, with the exponent counted in.
    char mark = 0;            ///< The decimal point or comma, if it has one.

    /// For digits alone from 2^53 to 2^64: what `value` lacks of the integer.
    std::optional<std::int16_t> remainder;
};

/// A real number as C, Fortran, Python, MATLAB or a spreadsheet writes it, on any system.
std::optional<Token> read_real(std::string_view text);

struct Number {
    Token real;
    std::optional<Token> imaginary;
};

/// A real number, or 1+2i, or (1+2j).
std::optional<Number> read_number(std::string_view text);

inline bool is_number(std::string_view text) { return read_number(text).has_value(); }

/// The same as a program's source or its output has it, so also 1.5f, True and False.
std::optional<Number> read_literal(std::string_view text);

}  // namespace gpudiag
