#include "lib/arrays/text_reader.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "lib/arrays/bad_input.hpp"
#include "lib/arrays/text_table.hpp"

namespace gpudiag {
namespace {

/// What %g and iostream print by default, and so the least that stands behind a bare "1".
constexpr int usual_digits = 6;

/// pandas heads its columns 0, 1, 2, … That is no row if no other has whole numbers, or if it is
/// one too many.
void drop_numbered_header(TextTable& table, const ReadHints& hints) {
    const std::size_t width = table.is_complex ? 2 : 1;
    const bool alone = table.columns > 1 && table.first_column.whole == 1 &&
                       table.other_columns.whole == table.columns - 1;
    const bool spare = !hints.shape.empty() && table.rows() == hints.shape.front() + 1;
    if (table.rows() < 2 || !(alone || spare) || !table.header.empty()) {
        return;
    }
    for (std::size_t i = 0; i < table.columns; ++i) {
        if (table.values[i * width] != static_cast<double>(i)) {
            return;
        }
    }
    table.values.erase(table.values.begin(),
                       table.values.begin() + static_cast<std::ptrdiff_t>(table.columns * width));
    if (!alone) {
        table.notes.emplace_back("a first row of 0, 1, 2, … was taken for a header");
    }
}

bool names_an_index(std::string title) {
    std::ranges::transform(title, title.begin(), [](unsigned char c) { return std::tolower(c); });
    constexpr auto names =
        std::to_array<std::string_view>({"", "i", "id", "idx", "index", "row", "no", "no.", "#"});
    return std::ranges::find(names, title) != names.end();
}

bool counts_its_rows(const TextTable& table) {
    const std::size_t pitch = table.values.size() / table.rows();
    const double start = table.values.front();
    for (std::size_t row = 0; row < table.rows(); ++row) {
        if (table.values[row * pitch] != start + static_cast<double>(row)) {
            return false;
        }
    }
    return start == 0 || start == 1;
}

bool has_index_column(const TextTable& table, const ReadHints& hints) {
    if (table.columns < 2 || table.first_column.has_fractions) {
        return false;
    }
    if (hints.has_any_index) {
        return table.columns == 2;
    }
    if (hints.columns > 0 && table.columns != hints.columns + 1) {
        return false;
    }
    if (!counts_its_rows(table)) {
        return false;
    }
    if (hints.columns > 0 || (!table.header.empty() && names_an_index(table.header.front()))) {
        return true;
    }
    return table.header.empty() && table.first_column.others == 0 &&
           table.other_columns.others > 0 && table.rows() > 2;
}

std::vector<double> take_first_column(TextTable& table) {
    const std::size_t width = table.is_complex ? 2 : 1;
    const std::size_t pitch = table.columns * width;
    std::vector<double> first(table.rows());
    auto kept = table.values.begin();
    for (std::size_t row = 0; row < first.size(); ++row) {
        first[row] = table.values[row * pitch];
        const auto rest = std::span(table.values).subspan((row * pitch) + width, pitch - width);
        kept = std::ranges::copy(rest, kept).out;
    }
    table.values.erase(kept, table.values.end());
    --table.columns;
    table.first_column = table.other_columns;
    return first;
}

Dtype type_for(const TextTable& table, const NumberStyle& all, const ReadHints& hints) {
    const auto is_small = [](double value) { return std::fabs(value) <= 0x1p53; };
    if (hints.type && !format_of(*hints.type).is_integer()) {
        return *hints.type == Dtype::tf32 ? Dtype::fp32 : *hints.type;
    }
    const bool all_whole = !all.has_fractions && all.precision.decimals <= 1;
    if (all_whole && !table.is_complex && std::ranges::all_of(table.values, is_small)) {
        return Dtype::int64;
    }
    return all.fits_fp32 ? Dtype::fp32 : Dtype::fp64;
}

Bytes stored_as(Dtype type, const std::vector<double>& values) {
    const std::size_t width = format_of(type).bytes;
    const auto bytes = std::make_shared<std::string>(values.size() * width, '\0');
    for (std::size_t i = 0; i < values.size(); ++i) {
        store_nearest(std::as_writable_bytes(std::span(*bytes)), type, i, values[i]);
    }
    return {.view = *bytes, .owner = bytes};
}

}  // namespace

Array parse_text(const std::string& name, std::string_view text, const ReadHints& hints) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    text.remove_prefix(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    TextTable table = scan_table(name, text, hints);
    drop_numbered_header(table, hints);

    Array array{
        .name = name, .is_complex = table.is_complex, .is_text = true, .notes = table.notes};
    if (has_index_column(table, hints)) {
        array.row_numbers = take_first_column(table);
        if (table.header.empty() && !hints.has_any_index) {
            array.notes.push_back(shown_name(name) +
                                  ": the first column was taken for row numbers");
        }
    }
    NumberStyle all = table.first_column;
    all.add(table.other_columns);
    const bool shows_its_digits = all.has_fractions || all.precision.decimals > 1;
    array.precision = shows_its_digits
                          ? all.precision
                          : PrintedPrecision{.digits = std::max(usual_digits, all.most_digits)};

    array.shape = {table.rows(), table.columns};
    const bool is_list = table.rows() == 1 || table.columns == 1;
    const bool takes_hint = is_list && hints.shape.size() > 1 &&
                            std::ranges::count(hints.shape, 0) == 0 &&
                            size_of(hints.shape) == array.size();
    if (takes_hint) {
        array.shape = hints.shape;
    }
    const Dtype type = type_for(table, all, hints);
    const double largest = format_of(type).largest;
    if (std::ranges::any_of(table.values, [&](double value) {
            return std::isfinite(value) && std::fabs(value) > largest * (1 + 1e-5);
        })) {
        refuse_file(name, "it has numbers that are too large for " + std::string(name_of(type)),
                    "check --dtype");
    }
    take_values(array, stored_as(type, table.values),
                {.type = type, .column_major = takes_hint && hints.column_major}, hints);
    return array;
}

}  // namespace gpudiag
