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
};

/// A real number as C, Fortran, Python, MATLAB or a spreadsheet writes it, on any system.
std::optional<Token> read_real(std::string_view text);

struct ComplexToken {
    Token real;
    Token imaginary;
};

/// 1+2i or (1+2j).
std::optional<ComplexToken> read_complex(std::string_view text);

}  // namespace gpudiag
