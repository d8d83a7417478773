#include "checks/knn/user_neighbours.hpp"

#include <fmt/format.h>

#include <ranges>

#include "lib/base/text.hpp"
#include "lib/harness/user_files.hpp"

namespace gpudiag::knn {
namespace {

/// Of every second value, from `start` on.
std::size_t fractions_among(const Array& file, std::size_t start) {
    std::size_t count = 0;
    for (std::size_t i = start; i < file.size(); i += 2) {
        count += std::isfinite(file.at(i)) && file.at(i) != std::trunc(file.at(i)) ? 1 : 0;
    }
    return count;
}

/// Pairs are told by every second value being a whole number, and the others mostly not.
std::optional<std::size_t> find_distances(const Array& file) {
    const std::size_t even = fractions_among(file, 0);
    const std::size_t odd = fractions_among(file, 1);
    if (100 * (even + odd) < file.size()) {
        return std::nullopt;
    }
    if (10 * std::min(even, odd) > std::max(even, odd)) {
        refuse_file(file.name, "it has fractions where indexes should be",
                    "give the neighbours' indexes, or pairs of a distance and an index");
    }
    return even > odd ? 0 : 1;
}

/// Raw words that are int64 indexes have an empty upper half, and floats are far too large.
bool holds_wide_indexes(const Array& words) {
    constexpr std::uint64_t small_float = 0x3000'0000;
    constexpr std::uint64_t large_float = 0x5000'0000;
    std::size_t like_floats = 0;
    std::array<std::uint64_t, 2> halves{};
    for (std::size_t i = 0; i < words.size(); ++i) {
        like_floats += words.bits_at(i) > small_float && words.bits_at(i) < large_float ? 1 : 0;
        halves.at(i % 2) |= words.bits_at(i);
    }
    if (3 * like_floats > words.size()) {
        refuse_file(words.name, "it seems to hold floats, and a raw result must be indexes alone",
                    "save the indexes as int32 or int64, or the pairs as text or .npy");
    }
    return words.shape.back() % 2 == 0 && halves[0] != 0 && halves[1] == 0;
}

/// The file and, if its first column may be data though it counts the rows, the file with it.
std::vector<std::shared_ptr<const Array>> read_tables(Context& context, std::size_t points) {
    // The type is for raw binary: text ignores a hint of integers.
    ReadHints hints{.type = Dtype::int32, .shape = {points, 0}};
    const auto read = [&] {
        auto table = std::make_shared<const Array>(read_parameter(context, "result", hints));
        require_real(*table);
        return table;
    };
    auto file = read();
    if (file->is_raw && holds_wide_indexes(*file)) {
        hints.type = Dtype::int64;
        file = read();
    }
    // Pairs that begin with the point's own index look like a table with an index column.
    if (file->row_numbers.empty() || file->shape.back() % 2 == 0) {
        return {file};
    }
    hints.columns = file->shape.back() + 1;
    return file->is_integer() ? std::vector{file, read()} : std::vector{read()};
}

/// 0 if the file does not have a row for each point.
std::size_t neighbours_in(const Array& file, std::size_t points, std::size_t width) {
    const bool is_list = file.size() == file.shape.front() * width || file.shape.front() == 1;
    const bool fits =
        (file.shape.front() == points || is_list) && file.size() % (points * width) == 0;
    return fits ? file.size() / width / points : 0;
}

/// Whole numbers may be distances too, if they rise along most rows as indexes seldom do.
bool distances_rise(const Layout& layout) {
    std::size_t rising = 0;
    for (std::size_t row = 0; row < layout.rows(); ++row) {
        const auto places = std::views::iota(row * layout.k, (row + 1) * layout.k);
        const auto distance = [&](std::size_t place) { return layout.distance_at(place); };
        rising += std::ranges::is_sorted(places, {}, distance) ? 1 : 0;
    }
    return 2 * rising > layout.rows();
}

/// The ways to divide a table into indexes and distances.
std::vector<Layout> divisions_of(const std::shared_ptr<const Array>& file, std::size_t points,
                                 bool only_pairs) {
    const std::size_t pairs = neighbours_in(*file, points, 2);
    std::vector<Layout> all;
    if (const auto distance_in_pair = find_distances(*file)) {
        all.push_back({.file = file, .k = pairs, .distance_in_pair = distance_in_pair});
    } else {
        if (!only_pairs) {
            all.push_back({.file = file, .k = neighbours_in(*file, points, 1)});
        }
        for (const std::size_t position : {0, 1}) {
            const Layout layout{.file = file, .k = pairs, .distance_in_pair = position};
            if (pairs > 0 && distances_rise(layout)) {
                all.push_back(layout);
            }
        }
    }
    std::erase_if(all, [](const Layout& layout) { return layout.k == 0; });
    return all;
}

/// MATLAB, Fortran and R count from 1. Then no index is 0, but the last point need not be among
/// them: it may be nobody's neighbour.
std::vector<std::int32_t> first_indexes(const Layout& from_zero) {
    const UserNeighbours user(from_zero);
    const auto has = [&](std::size_t index) {
        return std::ranges::count(user.indexes.view(), static_cast<std::int32_t>(index)) > 0;
    };
    if (has(from_zero.rows())) {
        return has(0) ? std::vector{0, 1} : std::vector{1, 0};
    }
    return has(0) ? std::vector{0} : std::vector{0, 1};
}

/// Whether the point itself is among its neighbours. Duplicates can crowd it out of nearly all
/// rows, and rows that were never written may hold anything.
std::vector<bool> self_inclusions(const Layout& layout) {
    const UserNeighbours user(layout);
    std::size_t count = 0;
    for (std::size_t row = 0; row < layout.rows(); ++row) {
        const auto own = user.indexes.view().subspan(row * layout.k, layout.k);
        count += std::ranges::count(own, static_cast<std::int32_t>(row)) == 1 ? 1 : 0;
    }
    if (count == 0) {
        return {false};
    }
    const bool likely = (count > 1 && 8 * count > layout.rows()) || count == layout.rows();
    return {likely, !likely};
}

}  // namespace

std::vector<std::string> Layout::notes() const {
    std::vector<std::string> all = file->notes;
    if (first_index == 1) {
        all.push_back(shown_name(file->name) + ": its indexes were taken to count from 1");
    }
    return all;
}

UserNeighbours::UserNeighbours(const Layout& how) : layout(how), indexes(how.rows() * how.k) {
    for (std::size_t i = 0; i < indexes.size(); ++i) {
        const double value = how.file->at(how.has_distances() ? how.distance_index(i) ^ 1U : i);
        indexes[i] = value == std::trunc(value) && std::fabs(value) <= INT32_MAX
                         ? static_cast<std::int32_t>(value) - how.first_index
                         : -1;
    }
}

std::vector<Layout> read_layouts(Context& context, std::size_t points) {
    const auto tables = read_tables(context, points);
    const Array& file = *tables.front();
    std::vector<Layout> layouts;
    for (const auto& table : tables) {
        for (Layout layout : divisions_of(table, points, table != tables.front())) {
            for (const std::int32_t first_index : first_indexes(layout)) {
                layout.first_index = first_index;
                for (const bool includes_self : self_inclusions(layout)) {
                    layout.includes_self = includes_self;
                    layouts.push_back(layout);
                }
            }
        }
    }
    if (layouts.empty()) {
        refuse_file(file.name,
                    fmt::format("it is {}, which is not a row for each of {}",
                                shape_text(file.shape), count_of(points, "point")),
                    "check that the files belong together, and that rows and columns have not "
                    "changed places");
    }

    const Layout likeliest = layouts.front();
    const std::size_t k = given_size(context.params(), "k");
    std::erase_if(layouts, [k](const Layout& layout) {
        return k > 0 && layout.k != k && (layout.k != k + 1 || !layout.includes_self);
    });
    if (layouts.empty()) {
        refuse_file(file.name,
                    fmt::format("it has {} for each point, where --k says {}",
                                count_of(likeliest.k, "neighbour"), k),
                    "leave out --k");
    }
    // If every layout asks for more points than there are, the likeliest is refused for it.
    const auto lacks_points = [points](const Layout& layout) {
        return layout.k + (layout.includes_self ? 0 : 1) > points;
    };
    if (!std::ranges::all_of(layouts, lacks_points)) {
        std::erase_if(layouts, lacks_points);
    }
    return layouts;
}

}  // namespace gpudiag::knn
