#include "lib/watch/catalog.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

namespace gpudiag::watch {
namespace {

using Words = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Words starts) {
    return std::ranges::any_of(starts,
                               [&](std::string_view start) { return text.starts_with(start); });
}

bool contains_any(std::string_view text, Words parts) {
    return std::ranges::any_of(
        parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

std::string file_name(const std::string& path) {
    return std::filesystem::path(path).filename().string();
}

/// These lie between every caller and the agent.
bool is_cuda_itself(const std::string& path) {
    return starts_with_any(file_name(path),
                           {"libgpudiag-agent.", "libcupti.", "libcuda.", "libcudart."});
}

bool is_math_library(const std::string& path) {
    return starts_with_any(file_name(path),
                           {"libcublas", "libcufft", "libcusolver", "libcusparse", "libcurand",
                            "libcudnn", "libcutensor", "libnccl", "libnpp"});
}

bool is_library(const std::string& path) {
    return path.empty() || is_math_library(path) ||
           contains_any(path, {"/site-packages/", "/dist-packages/"}) ||
           starts_with_any(file_name(path),
                           {"libnv", "libtorch", "libc10", "libpython", "python", "libffi", "libc.",
                            "libc-", "libstdc++", "libpthread", "ld-linux"});
}

/// The runtime, the stubs that nvcc writes, and CUDA's headers are compiled into the program.
bool is_users(const SourceLine& source, const std::string& kernel) {
    const std::string name = bare_name(source.function);
    const bool is_runtime = name.starts_with("cuda") && name.size() > 4 &&
                            std::isupper(static_cast<unsigned char>(name[4])) != 0;
    return !name.empty() && name != kernel && !is_runtime &&
           !starts_with_any(
               name, {"_", "libcudart_", "cudart::", "thrust::", "cub::", "cuda::", "std::"}) &&
           !contains_any(source.file, {"/include/", "tmpxft_"});
}

}  // namespace

std::string Catalog::text(trace::NameId id) const {
    const auto found = names_.find(id);
    return found != names_.end() ? found->second : "";
}

const Signature& Catalog::signature(trace::NameId kernel) const {
    const auto known = signatures_.find(kernel);
    return known != signatures_.end() ? known->second
                                      : signatures_[kernel] = signature_of(text(kernel));
}

std::string Catalog::describe(const trace::Call& call) const {
    return text(call.name) + where(call.place);
}

std::string Catalog::describe_launch(trace::NameId kernel, trace::PlaceId place) const {
    const std::string& launched = where(place, kernel);
    return (kernel != 0 ? "the kernel " + signature(kernel).name : "a graph") +
           (launched.empty() ? "" : " (launched" + launched + ")");
}

std::vector<std::string> Catalog::files_of(trace::PlaceId place) const {
    std::vector<std::string> files;
    if (const auto found = places_.find(place); found != places_.end()) {
        std::ranges::transform(found->second.frames, std::back_inserter(files),
                               [&](const trace::Frame& frame) { return text(frame.file); });
    }
    return files;
}

const std::string& Catalog::where(trace::PlaceId place, trace::NameId kernel) const {
    const auto [entry, is_new] = described_places_.try_emplace(place);
    const std::vector<std::string> files = is_new ? files_of(place) : std::vector<std::string>();
    for (std::size_t begin = 0, end = 0; begin < files.size() && entry->second.empty();
         begin = end) {
        std::vector<std::uint64_t> offsets;
        for (; end < files.size() && files[end] == files[begin]; ++end) {
            offsets.push_back(places_.at(place).frames[end].offset);
        }
        if (is_cuda_itself(files[begin]) || is_library(files[begin])) {
            continue;
        }
        const std::vector<SourceLine> lines = symboliser_(files[begin], offsets);
        const auto own = std::ranges::find_if(
            lines, [&](const SourceLine& line) { return is_users(line, signature(kernel).name); });
        if (own != lines.end()) {
            entry->second = own->line != 0
                                ? fmt::format(" at {}:{}", file_name(own->file), own->line)
                                : " in " + bare_name(own->function);
        }
    }
    return entry->second;
}

bool Catalog::is_from_library(trace::PlaceId place) const {
    const std::vector<std::string> files = files_of(place);
    const auto caller = std::ranges::find_if_not(files, is_cuda_itself);
    return caller == files.end() || is_library(*caller);
}

bool Catalog::is_inside_math_library(trace::PlaceId place) const {
    return std::ranges::any_of(files_of(place), [](const std::string& file) {
        return is_math_library(file) && !file_name(file).starts_with("libcublas");
    });
}

bool Catalog::is_from_caching_allocator(trace::PlaceId place) const {
    return std::ranges::any_of(files_of(place), [](const std::string& file) {
        return contains_any(
            file, {"/libc10_cuda.", "/cupy/", "xla", "/libtensorflow", "/librmm", "onnxruntime"});
    });
}

std::string capitalised(std::string text) {
    if (!text.empty()) {
        text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
    }
    return text;
}

}  // namespace gpudiag::watch
