#include "lib/arrays/text/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/arrays/bad_input.hpp"
#include "lib/arrays/text/cut_number.hpp"
#include "lib/arrays/text/lines.hpp"
#include "lib/arrays/text/other_lines.hpp"
#include "lib/base/text.hpp"

namespace gpudiag {
namespace {

bool is_cell(std::string_view field) { return field.empty() || is_number(field); }

class Scanner {
public:
    Scanner(std::string name, std::string_view text, const ReadHints& hints)
        : name_(std::move(name)),
          hints_(&hints),
          text_(text),
          lines_(text),
          separators_(separators_of(text)) {}

    TextTable scan() && {
        while (const auto line = lines_.next()) {
            split_fields(*line, separators_, fields_);
            if (trimmed(fields_).empty()) {
                take_empty_row();
            } else if (table_.columns == 0 && std::ranges::all_of(fields_, is_cell)) {
                begin_table(*line);
            } else if (table_.columns == 0 || !take_next_row()) {
                take_words(*line);
            }
        }
        // A whole array may follow its name on one line. One number might be an error code.
        const std::size_t least = hints_->shape == Dimensions{1} ? 1 : 2;
        if (table_.columns == 0 && passed_over_.lines() <= 1 &&
            numbers_after_label(words_text_, separators_).size() >= least) {
            take_labelled_row();
        }
        finish();
        return std::move(table_);
    }

private:
    [[noreturn]] void refuse(const std::string& reason, const std::string& advice) const {
        refuse_file(name_, reason, advice, lines_.number());
    }

    [[noreturn]] void refuse_words() const {
        refuse_word(name_, *std::ranges::find_if_not(words_, is_cell), words_line_);
    }

    [[noreturn]] void refuse_length(std::size_t length, std::size_t usual, std::size_t line) const {
        refuse_file(
            name_,
            fmt::format("it has {}, where the other rows have {}", count_of(length, "number"),
                        usual),
            "give every row the same length, and check that the file was written to its end", line);
    }

    /// Rows such as "1,5" are one number or two: a header or the expected shape must tell.
    void settle_commas(std::string_view line) {
        const std::size_t columns = hints_->columns > 0 ? hints_->columns : trimmed(words_).size();
        if (columns == 0) {
            refuse(fmt::format("'{:.24}' may be one number with a decimal comma, or two numbers",
                               line.substr(0, line.find('\r'))),
                   "add a header line that names each column, or write decimal points");
        }
        separators_.comma = columns == 1 ? Comma::decimal : Comma::separator;
        split_fields(line, separators_, fields_);
    }

    void take_empty_row() {
        if (!fields_.empty() && (table_.columns == 0 || words_line_ < last_row_)) {
            empty_rows_.emplace_back(rows_, fields_.size());
        }
    }

    void take_words(std::string_view line) {
        const auto words = trimmed(fields_);
        const bool has_begun = table_.columns > 0;
        if (words.size() == 2 && words.back() == "*" && is_number(words.front())) {
            refuse("it has a common factor, as MATLAB shows a matrix on the screen",
                   "save the matrix with writematrix");
        }
        if (std::ranges::all_of(words,
                                [](auto word) { return is_cell(word) || is_ellipsis(word); }) &&
            (has_begun || words.size() > 1)) {
            refuse_ellipsis(name_, lines_.number());
        }
        const bool is_damaged_row =
            has_begun && (looks_like_a_row(words, width_) || is_number(words.front()));
        if (!has_begun || is_damaged_row || words_line_ < last_row_) {
            words_ = fields_;
            words_text_ = line;
            words_line_ = lines_.number();
        }
        if (is_damaged_row) {
            refuse_words();
        }
        empty_rows_.resize(has_begun ? empty_rows_.size() : 0);
        passed_over_.add(lines_.number(), line);
    }

    void take_labelled_row() {
        Fields row = numbers_after_label(words_text_, separators_);
        row.resize(std::max(row.size(), table_.columns));
        table_.columns = row.size();
        table_.label = {.line = words_line_,
                        .is_assignment = words_text_.find('=') != std::string_view::npos};
        passed_over_.take_back(words_line_);
        take_row(row);
        for (auto& [next_row, cells] : empty_rows_) {
            ++next_row;
        }
        mark_ = 0;
    }

    void begin_table(std::string_view line) {
        if (separators_.comma == Comma::either) {
            settle_commas(line);
        }
        table_.columns = fields_.size();
        table_.starts_with_empty_cell = fields_.front().empty();
        const std::size_t width = trimmed(fields_).size();
        // Growing costs a tenth of the time, so room is made for a little over as many such rows.
        const std::size_t rows = (text_.size() + (text_.size() / 10)) / (line.size() + 1);
        table_.values.reserve(
            std::min(rows * table_.columns, hints_->most_bytes / (3 * sizeof(double))));
        // "1 000,5;2 000,5" is not four numbers.
        const std::size_t semicolons =
            std::ranges::count(line.substr(0, line.find_last_not_of("; \t\r]")), ';');
        if (semicolons > 0 && width > semicolons + 1) {
            refuse("it has semicolons between some numbers, and other separators between others",
                   "write one row to a line, without spaces inside a number");
        }
        const Fields titles = titles_in(words_text_, separators_, table_.columns);
        if (numbers_after_label(words_text_, separators_).size() == width) {
            take_labelled_row();
        } else if (looks_like_a_row(trimmed(titles), width)) {
            refuse_words();
        } else if (trimmed(titles).size() >= width && trimmed(titles).size() <= table_.columns) {
            table_.header.assign(titles.begin(), titles.end());
            table_.header.resize(table_.columns);
        }
        if (!take_row(fields_)) {
            refuse_word(name_, line, lines_.number());
        }
    }

    /// pandas prints its header 0 1 2 … with nothing above the index.
    [[nodiscard]] bool follows_printed_header() const {
        bool counts = rows_ == 1 && !table_.label &&
                      trimmed(fields_).size() == table_.columns + 1 && fields_.front() == "0" &&
                      table_.first_row.other_columns.others == 0;
        for (std::size_t i = 0; counts && i < table_.columns; ++i) {
            counts = table_.values.real(i) == static_cast<double>(i);
        }
        return counts;
    }

    /// Programs often write the numbers of rows and of columns above a matrix.
    [[nodiscard]] bool follows_sizes() const {
        const std::size_t width = trimmed(fields_).size();
        return rows_ == 1 && !table_.label && !stated_rows_ && width_ == 2 && width != 2 &&
               table_.first_row.first_column.others + table_.first_row.other_columns.others == 0 &&
               table_.values.real(1) == static_cast<double>(width);
    }

    void take_first_row_for_sizes() {
        stated_rows_ = table_.values.real(0);
        table_ = {.columns = fields_.size()};
        table_.notes.push_back(fmt::format("line {} was taken for the sizes", last_row_));
        rows_ = width_ = 0;
    }

    /// Returns whether the line is a row.
    bool take_next_row() {
        const std::size_t width = trimmed(fields_).size();
        const bool is_regular = words_line_ < last_row_ && fields_.size() == table_.columns;
        if (!is_regular && !std::ranges::all_of(fields_, is_cell)) {
            return false;
        }
        if (words_line_ >= last_row_) {
            refuse_words();
        }
        if (follows_printed_header()) {
            table_ = {.columns = width, .header = std::vector<std::string>(width)};
            table_.notes.emplace_back("a first row of 0, 1, 2, … was taken for a header");
            rows_ = 0;
        } else if (follows_sizes()) {
            take_first_row_for_sizes();
        }
        // Separators at the end of a line may come and go, as long as no row has a value there.
        if (width > table_.columns || fields_.size() < std::max(width_, table_.columns - 1)) {
            refuse_length(width, width_, lines_.number());
        }
        if (fields_.size() < table_.columns) {
            short_line_ = lines_.number();
        }
        return take_row(fields_);
    }

    /// Returns false, and takes nothing, if a field is not a number.
    bool take_row(const Fields& fields) {
        cells_.assign(table_.columns, std::nullopt);
        const auto filled = trimmed(fields);
        for (std::size_t i = 0; i < filled.size(); ++i) {
            cells_[i] = read_number(filled[i]);
            if (!cells_[i] && !filled[i].empty()) {
                return false;
            }
        }
        table_.empty_cells.resize(table_.columns);
        TextTable::RowStyle& style = rows_++ == 0 ? table_.first_row : table_.other_rows;
        for (std::size_t i = 0; i < table_.columns; ++i) {
            if (cells_[i]) {
                take(*cells_[i], i == 0 ? style.first_column : style.other_columns);
            } else {
                table_.values.add({.real = {.value = NAN}});
                ++table_.empty_cells[i];
            }
        }
        // A cut can only be in the last column.
        last_numbers_.watch(cells_[filled.size() - 1]->real, filled.back());
        width_ = std::max(width_, filled.size());
        last_width_ = filled.size();
        table_.values.require_room(name_, *hints_);
        last_row_ = lines_.number();
        return true;
    }

    void take(const Number& number, NumberStyle& style) {
        table_.values.add(number);
        style.add(number);
        const char mark = number.real.mark;
        if (mark != 0 && std::exchange(mark_, mark) == (mark == '.' ? ',' : '.')) {
            refuse("it mixes decimal points and decimal commas",
                   "write numbers with one decimal mark, and without thousands separators");
        }
    }

    void finish() {
        if (table_.columns == 0 && passed_over_.lines() > 1 &&
            passed_over_.last_line() == words_line_) {
            refuse_words();
        }
        if (table_.columns == 0) {
            refuse_file(
                name_, "it has no row of numbers",
                "give a .npy file, numbers as text, or raw binary in a .bin file with --dtype");
        }
        if (stated_rows_ && *stated_rows_ != static_cast<double>(rows_)) {
            refuse(fmt::format("it has {}, where the sizes above them say {}",
                               count_of(rows_, "row"), *stated_rows_),
                   "check that the file was written to its end, and that no row is too short");
        }
        if (short_line_ > 0 && width_ == table_.columns) {
            refuse_length(width_ - 1, width_, short_line_);
        }
        const bool ends_in_row = !ends_with_line_break(text_) && last_row_ == lines_.number();
        if (ends_in_row && last_width_ < width_) {
            refuse("its last field is empty, and no line break follows",
                   "end the file with a line break, if it was not cut short");
        }
        if (ends_in_row && last_numbers_.last_was_cut()) {
            refuse_cut_number(name_, last_row_);
        }
        for (const auto& [row, cells] : empty_rows_) {
            if (cells == table_.columns) {
                table_.empty_rows.push_back(row);
            }
        }
        passed_over_.report(name_, table_.values.size(), table_.notes);
        if (words_line_ > last_row_ && passed_over_.last_line() < last_row_) {
            table_.notes.push_back(
                fmt::format("the words after line {} were passed over", last_row_));
        }
    }

    std::string name_;
    const ReadHints* hints_;
    std::string_view text_;
    Lines lines_;
    Separators separators_;
    TextTable table_;

    Fields fields_;
    std::vector<std::optional<Number>> cells_;
    std::size_t rows_ = 0;
    std::optional<double> stated_rows_;  ///< By a line of sizes.
    std::size_t width_ = 0;              ///< Up to the last column that has had a value.
    std::size_t last_width_ = 0;
    std::size_t last_row_ = 0;    ///< Its line.
    std::size_t short_line_ = 0;  ///< One that lacks the separator which ends the first row.
    std::vector<std::pair<std::size_t, std::size_t>> empty_rows_;  ///< The next row, and the cells.
    char mark_ = 0;
    CutNumberDetector last_numbers_;

    /// The line that was not all numbers: the last before the table, the first after it.
    Fields words_;
    std::string_view words_text_;
    std::size_t words_line_ = 0;
    PassedOver passed_over_;
};

}  // namespace

TextTable scan_table(const std::string& name, std::string_view text, const ReadHints& hints) {
    return Scanner(name, text, hints).scan();
}

}  // namespace gpudiag
