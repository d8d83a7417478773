#pragma once

#include <string>
#include <vector>

#include "lib/arrays/array.hpp"
#include "lib/arrays/number_token.hpp"

namespace gpudiag {

/// What the way that some numbers were written says about them.
struct NumberStyle {
    std::size_t whole = 0;  ///< How many are digits alone.
    std::size_t others = 0;
    int most_digits = 0;  ///< In any form.
    bool has_fractions = false;
    bool fits_fp32 = true;  ///< Each could be a float that was printed.
    PrintedPrecision precision{.digits = 0, .decimals = -PrintedPrecision::unlimited};

    void add(const Token& token);
    void add(const NumberStyle& other);
};

/// The numbers of a text file, before anything is made of their layout.
struct TextTable {
    std::size_t columns = 0;
    bool is_complex = false;
    std::vector<double> values;  ///< Row after row.
    NumberStyle first_column;
    NumberStyle other_columns;
    std::vector<std::string> header;  ///< Empty unless it has a field for each column.
    std::vector<std::string> notes;

    [[nodiscard]] std::size_t rows() const {
        return values.size() / columns / (is_complex ? 2 : 1);
    }
};

/// Passes over titles, headers, comments, empty rows and closing words. Throws an `Error` with
/// `bad-input` for anything that might be a damaged row.
TextTable scan_table(const std::string& name, std::string_view text, const ReadHints& hints);

}  // namespace gpudiag
