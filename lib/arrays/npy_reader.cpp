#include "lib/arrays/npy_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lib/arrays/bad_input.hpp"
#include "lib/base/text.hpp"

namespace gpudiag {
namespace {

constexpr const char* save_again = "save it again with numpy.save, as an array of numbers";

/// NumPy's own limit.
constexpr std::size_t most_dimensions = 64;

std::uint64_t little_endian(std::string_view bytes) {
    std::uint64_t value = 0;
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
}

/// A Python dictionary of 'descr', 'fortran_order' and 'shape', in any order and spacing.
class Header {
public:
    Header(std::string name, std::string_view text) : name_(std::move(name)), text_(text) {
        std::erase_if(text_, [](char c) { return c == ' ' || c == '\t' || c == '\n'; });
        std::ranges::replace(text_, '"', '\'');
    }

    [[nodiscard]] std::string_view descr() const {
        if (text_.find("'descr':[") != std::string::npos) {
            refuse_file(name_, "it holds records with named fields", "save one field of it");
        }
        return between("'descr':'", "'");
    }

    [[nodiscard]] bool fortran_order() const {
        const std::string_view value = between("'fortran_order':", ",}");
        if (value != "True" && value != "False") {
            damaged();
        }
        return value == "True";
    }

    [[nodiscard]] Dimensions shape() const {
        std::string_view tuple = between("'shape':(", ")");
        tuple.remove_suffix(tuple.ends_with(',') ? 1 : 0);
        Dimensions shape;
        for (std::string_view extent : split(tuple.empty() ? "1" : tuple, ',')) {
            extent.remove_suffix(extent.ends_with('L') ? 1 : 0);  // As Python 2 wrote it.
            const auto number = to_number<std::size_t>(extent);
            if (!number || shape.size() == most_dimensions) {
                damaged();
            }
            shape.push_back(*number);
        }
        return shape;
    }

private:
    [[noreturn]] void damaged() const {
        refuse_file(name_, "its .npy header is damaged", save_again);
    }

    [[nodiscard]] std::string_view between(std::string_view start, std::string_view ends) const {
        const std::size_t key = text_.find(start);
        const std::size_t end =
            key == std::string::npos ? key : text_.find_first_of(ends, key + start.size());
        if (end == std::string::npos) {
            damaged();
        }
        return std::string_view(text_).substr(key + start.size(), end - key - start.size());
    }

    std::string name_;
    std::string text_;
};

struct Element {
    Dtype type;
    std::size_t bytes;
};

Element element_of(const std::string& name, std::string_view code) {
    using enum Dtype;
    const std::map<std::string_view, Element> elements{
        {"f2", {fp16, 2}},   {"f4", {fp32, 4}},  {"f8", {fp64, 8}},  {"c8", {fp32, 8}},
        {"c16", {fp64, 16}}, {"i1", {int8, 1}},  {"i2", {int64, 2}}, {"i4", {int32, 4}},
        {"i8", {int64, 8}},  {"u1", {int64, 1}}, {"u2", {int64, 2}}, {"u4", {int64, 4}},
        {"u8", {int64, 8}},  {"b1", {int64, 1}}};
    if (code.starts_with('O')) {
        refuse_file(name, "it holds pickled Python objects, which gpudiag never loads", save_again);
    }
    if (!elements.contains(code)) {
        refuse_file(name, fmt::format("its type '{:.16}' is not one that gpudiag reads", code),
                    "convert it first, as with astype(numpy.float32)");
    }
    return elements.at(code);
}

/// Integers of a kind that `Dtype` lacks, as int64.
Bytes widened(std::string_view stored, std::size_t width, bool is_signed, bool swapped) {
    const auto values = std::make_shared<std::vector<std::int64_t>>(stored.size() / width);
    const std::size_t unused_bits = 64 - (8 * width);
    for (std::size_t i = 0; i < values->size(); ++i) {
        std::string bytes(stored.substr(i * width, width));
        if (swapped) {
            std::ranges::reverse(bytes);
        }
        const std::uint64_t bits = little_endian(bytes);
        (*values)[i] = is_signed ? static_cast<std::int64_t>(bits << unused_bits) >> unused_bits
                                 : static_cast<std::int64_t>(bits);
    }
    return {.view = {reinterpret_cast<const char*>(values->data()), values->size() * 8},
            .owner = values};
}

}  // namespace

Array parse_npy(const std::string& name, const Bytes& file, const ReadHints& hints) {
    std::string_view rest = file.view;
    const auto take = [&](std::size_t count) {
        if (count > rest.size()) {
            refuse_file(name, "it ends inside its .npy header", save_again);
        }
        return std::exchange(rest, rest.substr(count)).substr(0, count);
    };
    take(npy_magic.size());
    const std::uint64_t version = little_endian(take(2).substr(0, 1));
    if (version < 1 || version > 3) {
        refuse_file(
            name,
            fmt::format("it has version {} of the .npy format, and 1 to 3 are known", version),
            save_again);
    }
    const Header header(name, take(little_endian(take(version == 1 ? 2 : 4))));

    std::string_view code = header.descr();
    Storage storage{.swapped = code.starts_with('>'), .column_major = header.fortran_order()};
    code.remove_prefix(code.find_first_of("<>|=") == 0 ? 1 : 0);
    const Element element = element_of(name, code);
    storage.type = element.type;

    Array array{.name = name, .shape = header.shape(), .is_complex = code.starts_with('c')};
    const std::size_t size = array.size();
    if (size == 0) {
        refuse_file(name, "its array is empty", "check what was saved");
    }
    if (size != rest.size() / element.bytes || rest.size() % element.bytes != 0) {
        const bool too_short = size > rest.size() / element.bytes;
        refuse_file(name,
                    fmt::format("its header promises {} values of {}, and {} follow it",
                                shape_text(array.shape), count_of(element.bytes, "byte"),
                                count_of(rest.size(), "byte")),
                    too_short ? "copy or save it again: it was cut short"
                              : "save one array to a file, opened in binary mode");
    }
    Bytes stored{.view = rest, .owner = file.owner};
    if (element.bytes < format_of(element.type).bytes) {
        require_memory(name, 8 * size, hints);
        stored = widened(rest, element.bytes, code.starts_with('i'),
                         std::exchange(storage.swapped, false));
    }
    take_values(array, stored, storage, hints);
    return array;
}

}  // namespace gpudiag
