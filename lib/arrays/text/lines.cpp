#include "lib/arrays/text/lines.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "lib/arrays/text/number_token.hpp"
#include "lib/base/text.hpp"

namespace gpudiag {
namespace {

enum class CharacterKind : std::uint8_t { other, blank, delimiter };
using CharacterKinds = std::array<CharacterKind, 256>;

constexpr CharacterKinds kinds_with(std::string_view delimiters) {
    CharacterKinds kinds{};
    for (const unsigned char c : std::string_view(" \t\r\f[]{}\x1a")) {
        kinds[c] = CharacterKind::blank;
    }
    for (const unsigned char c : delimiters) {
        kinds[c] = CharacterKind::delimiter;
    }
    return kinds;
}

const CharacterKinds& kinds_for(Separators separators) {
    static constexpr std::array tables{kinds_with(";|"), kinds_with(";|,"), kinds_with(";|\t"),
                                       kinds_with(";|,\t")};
    return tables.at((separators.comma == Comma::decimal ? 0 : 1) + (separators.tab ? 2 : 0));
}

constexpr std::string_view decimal_digits = "0123456789";

bool is_comment(std::string_view line) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    // A spreadsheet's #N/A or #DIV/0! is a missing value, and must not hide its row.
    const bool is_failed_cell = line.starts_with("#N/A") || line.starts_with("#NUM!") ||
                                line.starts_with("#DIV/0!") || line.starts_with("#VALUE!") ||
                                line.starts_with("#REF!");
    return (line.starts_with('#') && !is_failed_cell) || line.starts_with('%') ||
           line.starts_with("//");
}

bool has_comma_between_digits(std::string_view field) {
    const std::size_t at = field.find(',');
    return at != std::string_view::npos && at > 0 && at + 1 < field.size() &&
           decimal_digits.find(field[at - 1]) != std::string_view::npos &&
           decimal_digits.find(field[at + 1]) != std::string_view::npos;
}

/// For a row that was cut at everything but commas.
Comma role_in(std::span<const std::string_view> fields) {
    if (std::ranges::any_of(
            fields, [](auto field) { return field.starts_with(',') || field.ends_with(','); })) {
        return Comma::separator;
    }
    if (fields.size() > 1) {
        return Comma::decimal;
    }
    const std::string_view field = fields.front();
    if (!has_comma_between_digits(field) || field.find('.') != std::string_view::npos ||
        std::ranges::count(field, ',') > 1) {
        return Comma::separator;
    }
    // No whole number is written with a leading zero, or as -0.
    const std::string_view second = field.substr(field.find(',') + 1);
    const bool is_fraction =
        (second.size() > 1 && second.front() == '0') || field.starts_with("-0,");
    return is_fraction ? Comma::decimal : Comma::either;
}

Comma role_of_commas(std::string_view text) {
    constexpr std::size_t most_lines = 1000;
    Comma role = Comma::separator;
    Fields fields;
    Lines lines(text);
    for (auto line = lines.next(); line && lines.number() < most_lines; line = lines.next()) {
        split_fields(*line, {}, fields);
        const auto is_numeric = [](std::string_view field) {
            return field.empty() || is_number(field);
        };
        if (trimmed(fields).empty() || line->find(',') == std::string_view::npos ||
            !std::ranges::all_of(fields, is_numeric)) {
            continue;
        }
        if (line->find('"') != std::string_view::npos) {
            return Comma::separator;  // Quotes guard any others.
        }
        split_fields(*line, {.comma = Comma::decimal}, fields);
        role = role_in(trimmed(fields));
        if (role != Comma::either) {
            break;
        }
    }
    return role;
}

/// Programs also line up their columns with tabs. A table with empty cells differs from that in
/// having as many tabs on each line, but not as many values.
bool tabs_end_fields(std::string_view text) {
    if (text.find('\t') == std::string_view::npos) {
        return false;
    }
    std::optional<std::pair<std::size_t, std::size_t>> first;
    bool values_vary = false;
    Lines lines(text);
    while (const auto line = lines.next()) {
        const std::vector<std::string_view> cells = split(*line, '\t');
        if (cells.size() == 1) {
            continue;
        }
        const std::size_t values = std::ranges::count_if(cells, [](std::string_view cell) {
            return cell.find_first_not_of(" \r") != std::string_view::npos;
        });
        first = first.value_or(std::pair(cells.size(), values));
        if (cells.size() != first->first) {
            return false;
        }
        values_vary = values_vary || values != first->second;
    }
    return values_vary;
}

}  // namespace

Lines::Lines(std::string_view text)
    : rest_(text), end_(text.find('\n') == std::string_view::npos ? '\r' : '\n') {}

std::optional<std::string_view> Lines::next() {
    while (!rest_.empty()) {
        const std::size_t length = std::min(rest_.find(end_), rest_.size());
        const std::string_view line = rest_.substr(0, length);
        rest_.remove_prefix(std::min(length + 1, rest_.size()));
        ++number_;
        if (!is_comment(line)) {
            return line;
        }
    }
    return std::nullopt;
}

std::string_view name_before(std::string_view line, std::size_t place) {
    const auto is_in_name = [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '_' || c == '.';
    };
    std::size_t start = place;
    while (start > 0 && is_in_name(line[start - 1])) {
        --start;
    }
    return line.substr(start, place - start);
}

Separators separators_of(std::string_view text) {
    return {.comma = role_of_commas(text), .tab = tabs_end_fields(text)};
}

void split_fields(std::string_view line, Separators separators, Fields& fields) {
    const CharacterKinds& kinds = kinds_for(separators);
    const auto is = [&](std::size_t i, CharacterKind kind) {
        return i < line.size() && kinds[static_cast<unsigned char>(line[i])] == kind;
    };
    const auto skip = [&](std::size_t i, CharacterKind kind) {
        while (is(i, kind)) {
            ++i;
        }
        return i;
    };
    fields.clear();
    for (std::size_t i = skip(0, CharacterKind::blank); i < line.size();) {
        const std::size_t close = line[i] == '"' ? line.find('"', i + 1) : std::string_view::npos;
        if (close != std::string_view::npos) {
            const std::size_t begin = std::min(skip(i + 1, CharacterKind::blank), close);
            const std::string_view field = line.substr(begin, close - begin);
            fields.push_back(field.substr(0, field.find_last_not_of(' ') + 1));
            i = close + 1;
        } else {
            const std::string_view rest = line.substr(i);
            const auto* const end = std::ranges::find_if(
                rest, [&](unsigned char c) { return kinds[c] != CharacterKind::other; });
            i += fields.emplace_back(rest.begin(), end).size();
        }
        i = skip(i, CharacterKind::blank);
        if (is(i, CharacterKind::delimiter)) {
            i = skip(i + 1, CharacterKind::blank);
            fields.resize(fields.size() + (i == line.size() ? 1 : 0));
        }
    }
}

std::span<const std::string_view> trimmed(const Fields& fields) {
    std::span<const std::string_view> kept(fields);
    while (!kept.empty() && kept.back().empty()) {
        kept = kept.first(kept.size() - 1);
    }
    return kept;
}

}  // namespace gpudiag
