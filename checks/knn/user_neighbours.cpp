#include "checks/knn/user_neighbours.hpp"

#include <fmt/format.h>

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
    if (10 * (even + odd) < file.size() / 10) {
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

Array read_table(Context& context, std::size_t points) {
    // The type is for raw binary: text ignores a hint of integers.
    ReadHints hints{.type = Dtype::int32, .shape = {points, 0}};
    Array file = read_parameter(context, "result", hints);
    if (file.is_raw && holds_wide_indexes(file)) {
        hints.type = Dtype::int64;
        file = read_parameter(context, "result", hints);
    }
    // Pairs that begin with the point's own index look like a table with an index column.
    if (!file.row_numbers.empty() && !file.is_integer() && file.shape.back() % 2 == 1) {
        hints.columns = file.shape.back() + 1;
        file = read_parameter(context, "result", hints);
    }
    require_real(file);
    return file;
}

/// MATLAB, Fortran and R count from 1: then no index is 0, and each row fits better for it.
bool counts_from_one(std::span<const std::int32_t> indexes, std::size_t points) {
    const auto [least, most] = std::ranges::minmax(indexes);
    return least >= 1 && static_cast<std::size_t>(most) == points;
}

/// Rows that were never written may hold anything, so a good share of them is enough.
bool has_own_points(std::span<const std::int32_t> indexes, std::size_t k) {
    const std::size_t rows = indexes.size() / k;
    std::size_t count = 0;
    for (std::size_t row = 0; row < rows; ++row) {
        count +=
            std::ranges::count(indexes.subspan(row * k, k), static_cast<std::int32_t>(row)) == 1
                ? 1
                : 0;
    }
    return count > 1 && 8 * count > rows;
}

}  // namespace

UserNeighbours read_rows(Context& context, std::size_t points) {
    UserNeighbours user{.file = read_table(context, points)};
    const Array& file = user.file;
    user.distance_in_pair = find_distances(file);
    const std::size_t width = user.has_distances() ? 2 : 1;
    const bool is_list = file.size() == file.shape.front() * width || file.shape.front() == 1;
    if ((file.shape.front() != points && !is_list) || file.size() % (points * width) != 0) {
        refuse_file(file.name,
                    fmt::format("it is {}, which is not a row for each of {}",
                                shape_text(file.shape), count_of(points, "point")),
                    "check that the files belong together, and that rows and columns have not "
                    "changed places");
    }
    user.k = file.size() / width / points;
    user.indexes = HostArray<std::int32_t>(points * user.k);
    for (std::size_t i = 0; i < user.indexes.size(); ++i) {
        const double value = file.at(user.has_distances() ? user.distance_index(i) ^ 1U : i);
        user.indexes[i] = value == std::trunc(value) && std::fabs(value) <= INT32_MAX
                              ? static_cast<std::int32_t>(value)
                              : -1;
    }
    if (counts_from_one(user.indexes.view(), points)) {
        std::ranges::for_each(user.indexes.span(), [](std::int32_t& index) { --index; });
        context.file_notes()["result"].push_back(shown_name(file.name) +
                                                 ": its indexes were taken to count from 1");
    }
    user.includes_self = has_own_points(user.indexes.view(), user.k);
    if (const std::size_t k = given_size(context.params(), "k");
        k > 0 && user.k != k && (user.k != k + 1 || !user.includes_self)) {
        refuse_file(file.name,
                    fmt::format("it has {} for each point, where --k says {}",
                                count_of(user.k, "neighbour"), k),
                    "leave out --k");
    }
    return user;
}

}  // namespace gpudiag::knn
