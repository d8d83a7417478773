#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

/// Cutting text into lines, and lines into fields.
namespace gpudiag {

class Lines {
public:
    explicit Lines(std::string_view text);

    /// The next line that is no comment, without its end: LF, CR LF or CR.
    std::optional<std::string_view> next();

    /// Of the last line, from 1.
    [[nodiscard]] std::size_t number() const { return number_; }

private:
    std::string_view rest_;
    char end_;
    std::size_t number_ = 0;
};

enum class Comma : std::uint8_t { separator, decimal, either };

/// What the commas of the first rows of numbers are for. `either` is for rows such as "1,5".
Comma role_of_commas(std::string_view text);

/// Fields lie between blanks, semicolons, bars or commas, and may be in quotes. Brackets count as
/// blanks. Empty fields are kept, except at the end of the line.
void split_fields(std::string_view line, Comma comma, std::vector<std::string_view>& fields);

}  // namespace gpudiag
