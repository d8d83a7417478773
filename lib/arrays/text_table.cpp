#include "lib/arrays/text_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lib/arrays/bad_input.hpp"
#include "lib/arrays/text_lines.hpp"
#include "lib/base/text.hpp"

namespace gpudiag {
namespace {

using Fields = std::vector<std::string_view>;

/// Half a unit in the last of so many decimals.
double half_unit(int decimals) {
    static const auto table = [] {
        std::array<double, (2 * PrintedPrecision::unlimited) + 1> halves{};
        for (int i = -PrintedPrecision::unlimited; i <= PrintedPrecision::unlimited; ++i) {
            halves.at(i + PrintedPrecision::unlimited) = 0.5 * std::pow(10.0, -i);
        }
        return halves;
    }();
    return table.at(
        std::clamp(decimals, -PrintedPrecision::unlimited, PrintedPrecision::unlimited) +
        PrintedPrecision::unlimited);
}

/// Python writes the float 1.2345679e11 as 123456790000.0: such zeros only fill places.
int meant_decimals(const Token& token) {
    constexpr double past_a_floats_digits = 0x1p24;
    const double size = std::fabs(token.value);
    if (size < past_a_floats_digits || size >= 0x1p63 || token.fraction_digits > 1 ||
        size != std::trunc(size)) {
        return token.decimals;
    }
    int decimals = 0;

    for (auto whole = static_cast<std::uint64_t>(size); whole % 10 == 0; whole /= 10) {
        --decimals;
    }
    return std::min(decimals, token.decimals);
}

bool is_number(std::string_view field) { return read_real(field) || read_complex(field); }

/// Whether a line that is not all numbers is more like a row with a slip than like words.
bool looks_like_a_row(const Fields& fields, std::size_t columns) {
    const auto starts_as_number = [](std::string_view field) {
        return is_number(field) ||
               field.find_first_of("0123456789#") == (field.starts_with('-') ? 1 : 0);
    };
    const auto is_decimal = [](std::string_view field) {
        return read_real(field).value_or(Token{}).form == Token::Form::decimal;
    };
    const std::size_t numbers = std::ranges::count_if(fields, starts_as_number);
    return fields.size() == columns &&
           (2 * numbers > columns ||
            (2 * numbers == columns && std::ranges::any_of(fields, is_decimal)));
}

/// pandas heads its columns 0, 1, 2, …, after an empty field if it writes an index.
bool counts_from_zero(std::span<const std::string_view> fields) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
        if (fields[i] != std::to_string(i)) {
            return false;
        }
    }
    return !fields.empty();
}

/// With a fixed format every number has as many digits after the point, but one that was cut.
class Widths {
public:
    void watch(const Token& token, std::string_view written) {
        constexpr std::size_t enough_alike = 16;
        if (!std::isfinite(token.value)) {
            return;
        }
        last_was_cut_ =
            seen_ >= enough_alike && all_alike_ && keeps_zeros_ && token.fraction_digits < width_;
        all_alike_ = all_alike_ && (seen_ == 0 || token.fraction_digits == width_);
        width_ = token.fraction_digits;
        ++seen_;
        // A format that drops trailing zeros may give a shorter number by chance.
        keeps_zeros_ = keeps_zeros_ || (width_ > 1 && written.ends_with('0'));
    }

    [[nodiscard]] bool last_was_cut() const { return last_was_cut_; }

private:
    std::size_t seen_ = 0;
    int width_ = 0;
    bool all_alike_ = true;
    bool keeps_zeros_ = false;
    bool last_was_cut_ = false;
};

class Scanner {
public:
    Scanner(std::string name, std::string_view text, const ReadHints& hints)
        : name_(std::move(name)),
          hints_(&hints),
          text_size_(text.size()),
          lines_(text),
          comma_(role_of_commas(text)) {}

    TextTable scan(bool ends_with_line_break) && {
        while (const auto line = lines_.next()) {
            split_fields(*line, comma_, fields_);
            if (fields_.empty()) {
                continue;
            }
            if (table_.columns == 0 && comma_ == Comma::either &&
                std::ranges::all_of(fields_, is_number)) {
                settle_commas(*line);
            }
            if (read_tokens()) {
                take_row(*line);
            } else {
                take_words();
            }
        }
        if (table_.columns == 0) {
            refuse_file(
                name_, "it has no row of numbers",
                "give a .npy file, numbers as text, or raw binary in a .bin file with --dtype");
        }
        if (!ends_with_line_break && last_row_ == lines_.number() && widths_.last_was_cut()) {
            refuse("its last number has fewer digits than all others, and no line break follows",
                   "close the file in the program that writes it: it seems to be cut short");
        }
        if (words_line_ > last_row_) {
            table_.notes.push_back(fmt::format("{}: the words after line {} were passed over",
                                               shown_name(name_), last_row_));
        }
        return std::move(table_);
    }

private:
    [[noreturn]] void refuse(const std::string& reason, const std::string& advice) const {
        refuse_file(name_, reason, advice, lines_.number());
    }

    [[noreturn]] void refuse_words() const {
        const auto bad = std::ranges::find_if_not(words_, is_number);
        refuse_file(name_,
                    bad->empty() ? fmt::format("field {} is empty", bad - words_.begin() + 1)
                                 : fmt::format("'{:.24}' is not a number", *bad),
                    "mend that line, or start it with # if it is no part of the array",
                    words_line_);
    }

    /// Rows such as "1,5" are one number or two: a header or the expected shape must tell.
    void settle_commas(std::string_view line) {
        const std::size_t columns = hints_->columns > 0 ? hints_->columns : words_.size();
        if (columns == 0) {
            refuse(fmt::format("'{:.24}' may be one number with a decimal comma, or two numbers",
                               line.substr(0, line.find('\r'))),
                   "add a header line that names each column, or write decimal points");
        }
        comma_ = columns == 1 ? Comma::decimal : Comma::separator;
        split_fields(line, comma_, fields_);
    }

    /// Returns whether every field is a number.
    bool read_tokens() {
        tokens_.clear();
        imaginary_parts_.clear();
        for (const std::string_view field : fields_) {
            if (const auto real = read_real(field)) {
                tokens_.push_back(*real);
            } else if (const auto both = read_complex(field)) {
                imaginary_parts_.resize(fields_.size());
                imaginary_parts_[tokens_.size()] = both->imaginary;
                tokens_.push_back(both->real);
            } else {
                break;
            }
        }
        return tokens_.size() == fields_.size();
    }

    void take_words() {
        if (fields_.size() == 2 && fields_.back() == "*" && is_number(fields_.front())) {
            refuse("it has a common factor, as MATLAB shows a matrix on the screen",
                   "save the matrix with writematrix");
        }
        const bool has_begun = table_.columns > 0;
        const bool is_damaged_row =
            has_begun && (looks_like_a_row(fields_, table_.columns) || is_number(fields_.front()));
        if (!has_begun || is_damaged_row || words_line_ < last_row_) {
            words_ = fields_;
            words_line_ = lines_.number();
        }
        if (is_damaged_row) {
            refuse_words();
        }
    }

    void begin_table(std::string_view line) {
        table_.columns = fields_.size();
        // Growing costs a tenth of the time, so room is made for a little over as many such rows.
        const double rows =
            1.1 * static_cast<double>(text_size_) / static_cast<double>(line.size() + 1);
        table_.values.reserve(std::min(static_cast<std::size_t>(rows) * table_.columns,
                                       hints_->most_bytes / (3 * sizeof(double))));
        // "1 000,5;2 000,5" is not four numbers.
        const auto semicolons =
            std::ranges::count(line.substr(0, line.find_last_not_of("; \t\r]")), ';');
        if (semicolons > 0 && table_.columns != static_cast<std::size_t>(semicolons) + 1) {
            refuse("it has semicolons between some numbers, and other separators between others",
                   "write one row to a line, without spaces inside a number");
        }
        const bool from_pandas = !words_.empty() && words_.front().empty() &&
                                 counts_from_zero(std::span(words_).subspan(1));
        if (!from_pandas && looks_like_a_row(words_, table_.columns)) {
            refuse_words();
        }
        if (words_.size() == table_.columns) {
            table_.header.assign(words_.begin(), words_.end());
        }
    }

    void take_row(std::string_view line) {
        if (table_.columns == 0) {
            begin_table(line);
        } else if (words_line_ > last_row_) {
            refuse_words();
        } else if (fields_.size() != table_.columns) {
            refuse(
                fmt::format("it has {}, where the rows before it have {}",
                            count_of(fields_.size(), "number"), table_.columns),
                "give every row the same length, and check that the file was written to its end");
        }
        if (!imaginary_parts_.empty() && !table_.is_complex) {
            make_complex();
        }
        imaginary_parts_.resize(table_.is_complex ? table_.columns : 0);
        for (std::size_t i = 0; i < table_.columns; ++i) {
            take(tokens_[i], i == 0 ? table_.first_column : table_.other_columns);
            if (table_.is_complex) {
                take(imaginary_parts_[i], table_.other_columns);
            }
        }
        // A cut can only be in the last column.
        widths_.watch(tokens_.back(), fields_.back());
        // A vector holds its content three times over while it grows.
        require_memory(name_, 3 * sizeof(double) * table_.values.size(), *hints_);
        last_row_ = lines_.number();
    }

    void make_complex() {
        std::vector<double> pairs(2 * table_.values.size());
        for (std::size_t i = 0; i < table_.values.size(); ++i) {
            pairs[2 * i] = table_.values[i];
        }
        table_.values = std::move(pairs);
        table_.is_complex = true;
    }

    void take(const Token& token, NumberStyle& style) {
        table_.values.push_back(token.value);
        style.add(token);
        if (token.mark != 0 &&
            std::exchange(mark_, token.mark) == (token.mark == '.' ? ',' : '.')) {
            refuse("it mixes decimal points and decimal commas",
                   "write numbers with one decimal mark, and without thousands separators");
        }
    }

    std::string name_;
    const ReadHints* hints_;
    std::size_t text_size_;
    Lines lines_;
    Comma comma_;
    TextTable table_;

    Fields fields_;
    std::vector<Token> tokens_;
    std::vector<Token> imaginary_parts_;  ///< Empty for a row of real numbers.
    std::size_t last_row_ = 0;
    char mark_ = 0;

    Fields
        words_;  ///< The line that was not all numbers: the last before the table, the first after.
    std::size_t words_line_ = 0;

    Widths widths_;
};

}  // namespace

void NumberStyle::add(const Token& token) {
    ++(token.form == Token::Form::whole ? whole : others);
    if (!std::isfinite(token.value)) {
        return;
    }
    most_digits = std::max(most_digits, token.digits);
    has_fractions = has_fractions || token.value != std::trunc(token.value);
    const double size = std::fabs(token.value);
    const double allowed =
        token.form == Token::Form::exact ? 0 : half_unit(meant_decimals(token)) + (size * 0x1p-52);
    fits_fp32 = fits_fp32 && size < 0x1.ffffffp127 &&
                std::fabs(static_cast<float>(token.value) - token.value) <= allowed;
    if (token.form == Token::Form::decimal) {
        precision.digits = std::max(precision.digits, token.digits);
        precision.decimals = std::max(precision.decimals, token.decimals);
    } else if (token.form == Token::Form::exact && token.value != 0) {
        precision = {};
    }
}

void NumberStyle::add(const NumberStyle& other) {
    whole += other.whole;
    others += other.others;
    most_digits = std::max(most_digits, other.most_digits);
    has_fractions = has_fractions || other.has_fractions;
    fits_fp32 = fits_fp32 && other.fits_fp32;
    precision = {.digits = std::max(precision.digits, other.precision.digits),
                 .decimals = std::max(precision.decimals, other.precision.decimals)};
}

TextTable scan_table(const std::string& name, std::string_view text, const ReadHints& hints) {
    return Scanner(name, text, hints).scan(text.ends_with('\n') || text.ends_with('\r'));
}

}  // namespace gpudiag
