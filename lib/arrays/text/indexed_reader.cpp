#include "lib/arrays/text/indexed_reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "lib/arrays/stored_values.hpp"
#include "lib/arrays/text/cut_number.hpp"
#include "lib/arrays/text/lines.hpp"
#include "lib/arrays/text/other_lines.hpp"
#include "lib/arrays/text/values.hpp"
#include "lib/base/text.hpp"

namespace gpudiag {
namespace {

struct Assignment {
    std::string_view name;
    Dimensions index;
    std::string_view value;
    std::string_view rest;  ///< Of the line.
};

void skip(std::string_view& text, std::string_view characters) {
    text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

/// Removes and returns all before the first of `ends`.
std::string_view take_until(std::string_view& text, std::string_view ends) {
    const std::string_view taken = text.substr(0, text.find_first_of(ends));
    text.remove_prefix(taken.size());
    return taken;
}

/// Removes [1][2], [1, 2] or (1,2) from the start of the text. Returns nothing for anything else.
std::optional<Dimensions> take_index(std::string_view& text) {
    Dimensions index;
    while (text.starts_with('[') || text.starts_with('(') ||
           (text.starts_with(',') && !index.empty())) {
        text.remove_prefix(1);
        skip(text, " ");
        const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
        const auto number = to_number<std::size_t>(digits);
        if (!number || index.size() == most_dimensions) {
            return std::nullopt;
        }
        index.push_back(*number);
        text.remove_prefix(digits.size());
        skip(text, " ");
        if (text.starts_with(']') || text.starts_with(')')) {
            text.remove_prefix(1);
        } else if (!text.starts_with(',')) {
            return std::nullopt;
        }
    }
    return index;
}

std::optional<Assignment> next_assignment(std::string_view line) {
    for (std::size_t place = line.find_first_of("[("); place != std::string_view::npos;
         place = line.find_first_of("[(", place + 1)) {
        std::string_view rest = line.substr(place);
        auto index = take_index(rest);
        skip(rest, " \t");
        if (index && (rest.starts_with('=') || rest.starts_with(':'))) {
            skip(rest, "=: \t");
            const std::string_view value = take_until(rest, " \t\r,;");
            return Assignment{.name = name_before(line, place),
                              .index = *std::move(index),
                              .value = value,
                              .rest = rest};
        }
    }
    return std::nullopt;
}

/// To the next index by rows, or from the last one back to the first.
void advance(Dimensions& index, std::size_t base, const Dimensions& last) {
    for (std::size_t axis = index.size(); axis-- > 0;) {
        if (index[axis] < last[axis]) {
            ++index[axis];
            return;
        }
        index[axis] = base;
    }
}

/// The assignments to one name, in the order of the file.
class Elements {
public:
    void add(const Assignment& assignment, std::size_t line) {
        const auto number = read_literal(assignment.value);
        std::string_view rest = assignment.rest;
        skip(rest, " \t,;");
        const bool is_odd = !number || is_number(take_until(rest, " \t\r,;")) ||
                            (rank_ != 0 && assignment.index.size() != rank_);
        if (is_odd) {
            odd_line_ = odd_line_ == 0 ? line : odd_line_;
            return;
        }
        rank_ = assignment.index.size();
        indexes_.insert(indexes_.end(), assignment.index.begin(), assignment.index.end());
        array_.values.add(*number);
        array_.style.add(*number);
        last_numbers_.watch(number->real, assignment.value);
        last_line_ = line;
    }

    [[nodiscard]] std::size_t size() const { return array_.values.size(); }

    /// `unended_line` is the file's last if no line break follows it.
    TextArray finish(const std::string& name, std::size_t unended_line, const ReadHints& hints) && {
        if (odd_line_ > 0) {
            refuse_file(name, "it does not give one element one number, as the other lines do",
                        "mend that line, or start it with # if it is no part of the array",
                        odd_line_);
        }
        if (last_line_ == unended_line && last_numbers_.last_was_cut()) {
            refuse_cut_number(name, unended_line);
        }
        if (hints.has_any_index && rank_ == 1) {
            array_.row_numbers.assign(indexes_.begin(), indexes_.end());
            array_.shape = {size()};
        } else {
            put_in_order(name);
        }
        array_.is_list = rank_ == 1;
        return std::move(array_);
    }

private:
    [[nodiscard]] std::span<const std::size_t> index_of(std::size_t element) const {
        return std::span(indexes_).subspan(element * rank_, rank_);
    }

    /// Threads print in any order. Sorted, the indexes must count through the whole array once.
    void put_in_order(const std::string& name) {
        const std::size_t base = std::ranges::min(indexes_) == 1 ? 1 : 0;
        Dimensions last(rank_);
        for (std::size_t i = 0; i < indexes_.size(); ++i) {
            last[i % rank_] = std::max(last[i % rank_], indexes_[i]);
        }
        std::vector<std::size_t> order(size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
            return std::ranges::lexicographical_compare(index_of(a), index_of(b));
        });
        const auto refuse = [&](std::string_view what, const auto& index) {
            refuse_file(
                name, fmt::format("it has {} for [{}]", what, fmt::join(index, "][")),
                "print each element once; a kernel's printf drops lines when its buffer is full");
        };
        Dimensions wanted(rank_, base);
        bool is_complete = false;
        for (std::size_t i = 0; i < order.size(); ++i) {
            if (i > 0 && std::ranges::equal(index_of(order[i]), index_of(order[i - 1]))) {
                refuse("two values", index_of(order[i]));
            }
            if (!std::ranges::equal(index_of(order[i]), wanted)) {
                break;
            }
            is_complete = wanted == last;
            advance(wanted, base, last);
        }
        if (!is_complete) {
            refuse("no value", wanted);
        }
        array_.values.rearrange(size(), [&](std::size_t i) { return order[i]; });
        for (const std::size_t index : last) {
            array_.shape.push_back(index + 1 - base);
        }
        if (base == 1) {
            array_.notes.emplace_back("its indexes were taken to count from 1");
        }
    }

    TextArray array_;
    std::size_t rank_ = 0;
    std::vector<std::size_t> indexes_;  ///< `rank_` for each value.
    std::size_t odd_line_ = 0;
    std::size_t last_line_ = 0;
    CutNumberDetector last_numbers_;
};

}  // namespace

std::optional<Array> read_indexed(const ArrayPath& path, std::string_view text,
                                  const ReadHints& hints) {
    std::map<std::string_view, Elements> arrays;
    std::size_t indexes = 0;
    PassedOver passed_over;
    Lines lines(text);
    while (const auto line = lines.next()) {
        auto assignment = next_assignment(*line);
        if (!assignment && is_table_row(*line)) {
            return std::nullopt;
        }
        if (!assignment || !read_literal(assignment->value)) {
            passed_over.add(lines.number(), *line);
        }
        for (; assignment; assignment = next_assignment(assignment->rest)) {
            arrays[assignment->name].add(*assignment, lines.number());
            // Each may come with a value, in vectors that hold their content three times over.
            indexes += assignment->index.size();
            require_memory(path.file, 6 * sizeof(double) * indexes, hints);
            if (arrays.size() > most_members) {
                refuse_many_members(path.file);
            }
        }
    }
    const std::size_t unended_line = ends_with_line_break(text) ? 0 : lines.number();
    std::vector<Member> members;
    for (auto& [name, elements] : arrays) {
        const auto read = [&, chosen = &elements] {
            TextArray array = std::move(*chosen).finish(path.text(), unended_line, hints);
            passed_over.report(path.file, array.values.size(), array.notes);
            return to_array(path.text(), std::move(array), hints);
        };
        if (elements.size() > 0) {
            members.push_back({.name = std::string(name), .read = read});
        }
    }
    return members.empty() ? std::nullopt : std::optional(read_member(path, members));
}

}  // namespace gpudiag
