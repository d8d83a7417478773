#include "apps/gpudiag/render/layout.hpp"

#include <algorithm>
#include <numeric>

#include "apps/gpudiag/render/charts.hpp"
#include "apps/gpudiag/render/phrases.hpp"
#include "lib/base/text.hpp"
#include "lib/platform/conventions.hpp"

namespace gpudiag {
namespace {

/// Joins the words with spaces, and with `line_break` where the next would not fit in `width`.
std::string fill_lines(const std::vector<std::string>& words, std::size_t taken, std::size_t indent,
                       std::size_t width, std::string_view line_break) {
    std::string text;
    for (bool first = true; const std::string& word : words) {
        if (!first && taken + 1 + width_of(word) > width) {
            text.append(line_break).append(indent, ' ');
            taken = indent;
        } else if (!first) {
            text += ' ';
            ++taken;
        }
        text += word;
        taken += width_of(word);
        first = false;
    }
    return text + "\n";
}

/// Cut before the words that may begin a line, but never at a space that is escaped for the shell.
std::vector<std::string> pieces_of(std::string_view text, bool (*may_begin)(std::string_view)) {
    std::vector<std::string> pieces;
    for (const std::string_view word : split(text, ' ')) {
        if (pieces.empty() || (may_begin(word) && !pieces.back().ends_with('\\'))) {
            pieces.emplace_back(word);
        } else {
            pieces.back().append(" ").append(word);
        }
    }
    return pieces;
}

/// `shell_word` leaves a line break or a tab as it is, which cannot be shown. bash and zsh take
/// these in their place.
std::string with_visible_blanks(std::string_view command) {
    return replaced(replaced(command, "'\n'", R"($'\n')"), "\\\t", R"($'\t')");
}

std::string draw(const Text& text, std::size_t indent) {
    return std::string(indent, ' ') + wrapped(text.text, indent, indent);
}

std::string draw(const Table& table, std::size_t indent) {
    constexpr std::size_t gap = 2;
    std::vector<std::vector<std::string>> rows{table.columns};
    rows.insert(rows.end(), table.rows.begin(), table.rows.end());
    std::vector<std::size_t> widths(table.columns.size());
    for (auto& row : rows) {
        row.resize(widths.size());
        for (std::size_t i = 0; i < row.size(); ++i) {
            row[i] = printable(row[i]);
            widths[i] = std::max(widths[i], width_of(row[i]) + gap);
        }
    }
    const bool fits = indent + std::reduce(widths.begin(), widths.end()) <= screen_width + gap;
    const std::size_t margin = fits ? indent : gap;
    const std::size_t last_starts = margin + std::reduce(widths.begin(), widths.end() - 1);
    std::string text;
    for (const auto& row : rows) {
        std::vector<std::string> cells;
        cells.reserve(row.size());
        for (std::size_t i = 0; i < row.size(); ++i) {
            cells.push_back(i + 1 < row.size() ? padded(row[i], widths[i] - 1) : row[i]);
        }
        // A last cell that is too long moves to the next line, so it must say whose it is.
        if (last_starts + width_of(table.columns.back()) <= screen_width &&
            last_starts + width_of(cells.back()) > screen_width && cells.size() > 2) {
            cells.back() = printable(table.columns.back()) + ": " + cells.back();
        }
        text += std::string(margin, ' ') +
                fill_lines(cells, margin, margin + widths.front(), screen_width, "\n");
    }
    return text;
}

template <class Picture>
std::string draw(const Picture& picture, std::size_t indent) {
    std::string text;
    for (const std::string& line : chart(picture, screen_width - indent)) {
        text += std::string(indent, ' ') + printable(line) + "\n";
    }
    return text;
}

}  // namespace

std::size_t width_of(std::string_view text) {
    return std::ranges::count_if(
        text, [](char c) { return (static_cast<unsigned char>(c) & 0xc0U) != 0x80; });
}

std::string padded(std::string_view text, std::size_t width) {
    return std::string(text).append(width - std::min(width, width_of(text)), ' ');
}

std::string wrapped(std::string_view text, std::size_t taken, std::size_t indent) {
    const std::string safe = printable(text);
    const auto anywhere = [](std::string_view /*word*/) { return true; };
    return fill_lines(pieces_of(safe, anywhere), taken, indent, screen_width, "\n");
}

std::string wrapped_command(std::string_view command, std::size_t taken) {
    const std::string safe = printable(with_visible_blanks(command));
    // cmd and PowerShell have no mark in common for a line that goes on.
    if (conventions::is_windows || taken + width_of(safe) <= screen_width) {
        return safe + "\n";
    }
    const auto is_option = [](std::string_view word) { return word.starts_with("--"); };
    return fill_lines(pieces_of(safe, is_option), taken, 2, screen_width - 2, " \\\n");
}

std::string drawn(const Detail& detail, std::size_t indent) {
    const std::string title = detail.title.empty() ? "" : draw(Text{detail.title + ":"}, indent);
    return title +
           std::visit([&](const auto& content) { return draw(content, indent); }, detail.content);
}

}  // namespace gpudiag
