#include "lib/arrays/text/number_token.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "lib/base/text.hpp"

namespace gpudiag {
namespace {

/// Where the exponent of a valid number starts, or its end. That is never far from the end.
std::size_t exponent_in(std::string_view text) {
    constexpr std::size_t longest_exponent = 6;
    for (std::size_t i = text.size() - std::min(text.size(), longest_exponent); i < text.size();
         ++i) {
        if (text[i] > '9') {
            return i;
        }
    }
    return text.size();
}

/// A double holds every integer up to 2^53, and is at most 1024 from one below 2^64.
std::optional<std::int16_t> remainder_of(std::string_view digits, double value) {
    digits.remove_prefix(digits.starts_with('-') ? 1 : 0);
    const auto whole = std::fabs(value) >= 0x1p53 ? to_number<std::uint64_t>(digits) : std::nullopt;
    if (!whole) {
        return std::nullopt;
    }
    const long double lacking = static_cast<long double>(*whole) - std::fabs(value);
    return static_cast<std::int16_t>(value < 0 ? -lacking : lacking);
}

/// What `from_chars` takes, with a note of how many digits it has.
std::optional<Token> read_plain(std::string_view text) {
    constexpr std::size_t longest = 1100;  // %f of the smallest double, in full.
    const auto value = text.size() <= longest ? to_number<double>(text) : std::nullopt;
    if (!value) {
        return std::nullopt;
    }
    Token token{.value = *value};
    if (!std::isfinite(*value)) {
        return token;
    }
    const std::size_t i = exponent_in(text);
    const std::string_view mantissa = text.substr(0, i);
    const auto* const point = std::ranges::find(mantissa, '.');
    const auto* const leading = std::ranges::find_if(mantissa, [](char c) { return c > '0'; });
    token.digits = static_cast<int>(mantissa.end() - leading);
    if (point != mantissa.end()) {
        token.mark = '.';
        token.fraction_digits = static_cast<int>(mantissa.end() - point - 1);
        token.digits -= point > leading ? 1 : 0;
    }
    token.decimals = token.fraction_digits;
    token.form = token.mark != 0 || i < text.size() ? Token::Form::decimal : Token::Form::whole;
    token.remainder = remainder_of(text, *value);
    if (i < text.size()) {
        token.decimals -=
            to_number<std::int16_t>(text.substr(text[i + 1] == '+' ? i + 2 : i + 1)).value_or(0);
    }
    return token;
}

std::optional<Token> read_hexadecimal(std::string_view text) {
    Token token;
    const char* const end = std::to_address(text.end());
    const auto [stop, status] =
        std::from_chars(std::to_address(text.begin()), end, token.value, std::chars_format::hex);
    // Without the exponent of %a it is a bit pattern, of who knows what type.
    const bool is_float = text.find_first_of("pP") != std::string_view::npos;
    return status == std::errc() && stop == end && is_float ? std::optional(token) : std::nullopt;
}

/// What Microsoft's old printf puts after "1.#". It rounds these like digits, as in 1.#J.
std::optional<Token> read_microsoft(std::string_view text) {
    if (text.starts_with("INF") || text == "IO" || text == "J") {
        return Token{.value = std::numeric_limits<double>::infinity()};
    }
    if (text.starts_with("IND") || text.find_first_of("QSR") == 0) {
        return Token{.value = std::numeric_limits<double>::quiet_NaN()};
    }
    return std::nullopt;
}

/// Drops the separators of 1,234.5 and 1.234,5, if they stand between groups of three digits.
bool ungroup(std::string& text, std::size_t mark) {
    const char separator = text[mark] == '.' ? ',' : '.';
    for (std::size_t at = text.find(separator); at != std::string::npos;
         at = text.find(separator, at + 1)) {
        if (at == 0 || at > mark || (mark - at) % 4 != 0) {
            return false;
        }
    }
    std::erase(text, separator);
    return true;
}

/// With a decimal comma, thousands separators or Fortran's D for the exponent.
std::optional<Token> read_localised(std::string_view written) {
    std::string text(written);
    const std::size_t place = text.find_last_of(".,");
    const char mark = place == std::string::npos ? '\0' : text[place];
    if (mark != 0 && !ungroup(text, place)) {
        return std::nullopt;
    }
    std::ranges::replace(text, ',', '.');
    std::ranges::replace_if(text, [](char c) { return c == 'D' || c == 'd'; }, 'e');
    auto token = read_plain(text);
    if (token) {
        token->mark = mark;
    }
    return token;
}

std::optional<Token> read_unsigned(std::string_view text) {
    if (text.starts_with('-')) {
        return std::nullopt;
    }
    if (text.starts_with("0x") || text.starts_with("0X")) {
        return read_hexadecimal(text.substr(2));
    }
    return text.starts_with("1.#") ? read_microsoft(text.substr(3)) : read_localised(text);
}

std::optional<Token> read_unusual(std::string_view text) {
    for (const std::string_view sign : {"+", "-", "−"}) {
        if (text.starts_with(sign)) {
            auto token = read_unsigned(text.substr(sign.size()));
            if (token && sign != "+") {
                token->value = -token->value;
                if (token->remainder) {
                    token->remainder = static_cast<std::int16_t>(-*token->remainder);
                }
            }
            return token;
        }
    }
    return read_unsigned(text);
}

std::optional<Number> read_complex(std::string_view text) {
    if (text.starts_with('(') && text.ends_with(')')) {
        text = text.substr(1, text.size() - 2);
    }
    if (!text.ends_with('i') && !text.ends_with('j')) {
        return std::nullopt;
    }
    text.remove_suffix(1);
    std::size_t sign = text.find_last_of("+-");
    if (sign != std::string_view::npos && sign > 0 &&
        (text[sign - 1] == 'e' || text[sign - 1] == 'E')) {
        sign = text.find_last_of("+-", sign - 1);
    }
    const bool has_real = sign != std::string_view::npos && sign > 0;
    std::string_view first = has_real ? text.substr(0, sign) : "0";
    first.remove_suffix(first.ends_with('+') ? 1 : 0);  // Old NumPy wrote 1+-2j.
    const auto real = read_real(first);
    const auto imaginary = read_real(has_real ? text.substr(sign) : text);
    return real && imaginary ? std::optional(Number{*real, imaginary}) : std::nullopt;
}

}  // namespace

std::optional<Token> read_real(std::string_view text) {
    auto token = read_plain(text);
    if (!token) {
        token = read_unusual(text);
    }
    return token;
}

std::optional<Number> read_number(std::string_view text) {
    const auto real = read_real(text);
    return real ? Number{.real = *real} : read_complex(text);
}

std::optional<Number> read_literal(std::string_view text) {
    if (auto number = read_number(text)) {
        return number;
    }
    if (text == "True" || text == "true" || text == "False" || text == "false") {
        return read_number(text.size() == 4 ? "1" : "0");
    }
    const bool has_suffix = text.ends_with('f') || text.ends_with('F');
    return has_suffix ? read_number(text.substr(0, text.size() - 1)) : std::nullopt;
}

}  // namespace gpudiag
