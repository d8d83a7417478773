#include "lib/arrays/reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/arrays/bad_input.hpp"
#include "lib/arrays/npy_reader.hpp"
#include "lib/arrays/safetensors_reader.hpp"
#include "lib/arrays/text_reader.hpp"
#include "lib/base/text.hpp"

namespace gpudiag {
namespace {

/// Files that people may well try, by their first bytes.
void refuse_other_formats(const std::string& name, std::string_view content) {
    using namespace std::string_view_literals;
    constexpr const char* save_npy = "save one array with numpy.save";
    constexpr const char* save_utf8 = "save it as UTF-8";
    struct Format {
        std::string_view start;
        const char* what;
        const char* advice;
    };
    constexpr auto formats = std::to_array<Format>({
        {"PK\x03\x04"sv, "a zip archive, such as .npz, .pt or .xlsx", save_npy},
        {"\x89HDF"sv, "an HDF5 file", save_npy},
        {"MATLAB "sv, "a .mat file", "save it with writematrix"},
        {"\x1f\x8b"sv, "compressed with gzip", "unpack it first"},
        {"\x80\x02"sv, "a pickle, which gpudiag never loads", save_npy},
        {"\x80\x03"sv, "a pickle, which gpudiag never loads", save_npy},
        {"\x80\x04"sv, "a pickle, which gpudiag never loads", save_npy},
        {"\x80\x05"sv, "a pickle, which gpudiag never loads", save_npy},
        {"\xff\xfe"sv, "UTF-16 text", save_utf8},
        {"\xfe\xff"sv, "UTF-16 text", save_utf8},
    });
    for (const auto& [start, what, advice] : formats) {
        if (content.starts_with(start)) {
            refuse_file(name, fmt::format("it is {}", what), advice);
        }
    }
}

bool is_binary(std::string_view content) {
    return std::ranges::any_of(content.substr(0, 4096), [](unsigned char c) {
        return c < '\t' || (c > '\r' && c < ' ' && c != '\x1a');
    });
}

Array parse_raw(const std::string& name, const Bytes& file, const ReadHints& hints) {
    if (!hints.type) {
        refuse_file(name, "it is raw binary, which does not say what it holds",
                    "give --dtype and the sizes, or save it as .npy");
    }
    const Dtype type = *hints.type == Dtype::tf32 ? Dtype::fp32 : *hints.type;
    const std::size_t element = format_of(type).bytes * (hints.is_complex ? 2 : 1);
    if (file.view.size() % element != 0) {
        refuse_file(name,
                    fmt::format("it has {}, which is no whole number of values of {}",
                                count_of(file.view.size(), "byte"), element),
                    "check --dtype, and that the file was opened in binary mode (\"wb\")");
    }
    Array array{.name = name,
                .shape = shape_for(name, file.view.size() / element, hints),
                .is_complex = hints.is_complex};
    array.is_raw = true;
    take_values(array, file, {.type = type, .column_major = hints.column_major}, hints);
    return array;
}

Array parse_single(const std::string& name, const Bytes& file, const ReadHints& hints) {
    if (file.view.starts_with(npy_magic)) {
        return parse_npy(name, file, hints);
    }
    if (name.ends_with(".bin") || name.ends_with(".raw")) {
        return parse_raw(name, file, hints);
    }
    refuse_other_formats(name, file.view);
    if (!is_binary(file.view)) {
        return parse_text(name, file.view, hints);
    }
    if (name.ends_with(".npy")) {
        refuse_file(name, "it does not start as a .npy file does", "save it again with numpy.save");
    }
    if (name.ends_with(".txt") || name.ends_with(".csv") || name.ends_with(".tsv")) {
        refuse_file(name, "it has bytes that UTF-8 text does not",
                    "save it as UTF-8, or name it .bin if it is raw binary");
    }
    return parse_raw(name, file, hints);
}

}  // namespace

Array parse_array(const ArrayPath& path, const Bytes& file, const ReadHints& hints) {
    if (file.view.empty()) {
        refuse_file(path.file, "it is empty", "check that the program wrote and closed it");
    }
    if (is_safetensors(file.view) || path.file.ends_with(".safetensors")) {
        return parse_safetensors(path, file);
    }
    if (path.member) {
        refuse_file(path.file, "it is not a file of named arrays",
                    fmt::format("leave out :{:.80}", *path.member));
    }
    return parse_single(path.file, file, hints);
}

bool describes_itself(FileStore& files, const std::string& path) {
    const std::string_view content = files.load(split_array_path(path).file).view;
    return content.starts_with(npy_magic) || is_safetensors(content);
}

Array read_array(FileStore& files, const std::string& path, ReadHints hints) {
    hints.most_bytes = files.most_bytes() / 2;
    const ArrayPath parts = split_array_path(path);
    return parse_array(parts, files.load(parts.file), hints);
}

}  // namespace gpudiag
