#include "lib/platform/files.hpp"

#include <algorithm>
#include <utility>

#include "lib/platform/windows/win32.hpp"

namespace gpudiag {
namespace {

namespace fs = std::filesystem;

void add_entries(std::vector<fs::path>& matches, const fs::path& folder, const fs::path& name) {
    WIN32_FIND_DATAW entry{};
    auto* const search = FindFirstFileW((folder / name).c_str(), &entry);
    if (search == INVALID_HANDLE_VALUE) {
        return;
    }
    const std::unique_ptr<void, decltype(&FindClose)> owner(search, FindClose);
    for (bool more = true; more; more = FindNextFileW(search, &entry) != 0) {
        if (entry.cFileName[0] != L'.') {
            matches.push_back(folder / entry.cFileName);
        }
    }
}

std::optional<BY_HANDLE_FILE_INFORMATION> file_behind(HANDLE handle) {
    BY_HANDLE_FILE_INFORMATION file{};
    return GetFileType(handle) == FILE_TYPE_DISK && GetFileInformationByHandle(handle, &file) != 0
               ? std::optional(file)
               : std::nullopt;
}

}  // namespace

std::vector<fs::path> matches_of(const fs::path& root, const fs::path& pattern) {
    std::vector<fs::path> matches{root};
    for (const fs::path& name : pattern) {
        for (const fs::path& folder : std::exchange(matches, {})) {
            add_entries(matches, folder, name);
        }
    }
    std::ranges::sort(matches);
    return matches;
}

bool may_read_and_write(const fs::path& path) { return _waccess(path.c_str(), R_OK | W_OK) == 0; }

bool is_standard_input(const fs::path& path) {
    const win32::OwnedHandle opened(
        CreateFileW(path.c_str(), 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                    nullptr, OPEN_EXISTING, 0, nullptr),
        CloseHandle);
    const auto input = file_behind(GetStdHandle(STD_INPUT_HANDLE));
    const auto named = file_behind(opened.get());
    return input && named && input->dwVolumeSerialNumber == named->dwVolumeSerialNumber &&
           input->nFileIndexHigh == named->nFileIndexHigh &&
           input->nFileIndexLow == named->nFileIndexLow;
}

std::optional<Bytes> map_file(std::FILE* file) {
    auto* const handle = win32::handle_of(_fileno(file));
    LARGE_INTEGER size{};
    if (!file_behind(handle) || GetFileSizeEx(handle, &size) == 0 || size.QuadPart == 0) {
        return std::nullopt;
    }
    const win32::OwnedHandle mapping(
        CreateFileMappingW(handle, nullptr, PAGE_READONLY, 0, 0, nullptr), CloseHandle);
    const void* const memory =
        mapping ? MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, 0) : nullptr;
    win32::require(memory != nullptr, "MapViewOfFile");
    return Bytes{
        .view = {static_cast<const char*>(memory), static_cast<std::size_t>(size.QuadPart)},
        .owner = std::shared_ptr<const void>(memory, UnmapViewOfFile)};
}

}  // namespace gpudiag
