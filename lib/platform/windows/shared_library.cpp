#include "lib/platform/shared_library.hpp"

#include <fmt/format.h>
#include <windows.h>

#include <array>
#include <filesystem>
#include <system_error>

namespace gpudiag {
namespace {

namespace fs = std::filesystem;

/// A bare name is looked for beside the program, in System32 and on PATH, and never in the current
/// folder, where anything may lie. The DLLs that a file needs are looked for beside it first.
HMODULE load(const fs::path& path) {
    SetDllDirectoryW(L"");
    return path.has_parent_path() ? LoadLibraryExW(fs::absolute(path).lexically_normal().c_str(),
                                                   nullptr, LOAD_WITH_ALTERED_SEARCH_PATH)
                                  : LoadLibraryW(path.c_str());
}

/// Calls `find` with each library that this one imports from, until it finds something.
template <class Find>
FARPROC find_in_imports(HMODULE library, Find find) {
    const auto* const base = reinterpret_cast<const char*>(library);
    const auto* const headers = reinterpret_cast<const IMAGE_NT_HEADERS*>(
        base + reinterpret_cast<const IMAGE_DOS_HEADER*>(base)->e_lfanew);
    const DWORD table =
        headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
    for (const auto* entry = reinterpret_cast<const IMAGE_IMPORT_DESCRIPTOR*>(base + table);
         table != 0 && entry->Name != 0; ++entry) {
        if (auto* const imported = GetModuleHandleA(base + entry->Name)) {
            if (FARPROC found = find(imported)) {
                return found;
            }
        }
    }
    return nullptr;
}

}  // namespace

std::optional<SharedLibrary> SharedLibrary::open(const std::string& path) {
    std::string ignored;
    return open_bound(path, ignored);
}

std::optional<SharedLibrary> SharedLibrary::open_bound(const std::string& path,
                                                       std::string& complaint) {
    if (auto* const handle = load(path)) {
        return SharedLibrary(handle, path);
    }
    // Windows has one error for a file that is not there and for one that it needs.
    const DWORD error = GetLastError();
    std::error_code unreadable;
    if (error != ERROR_MOD_NOT_FOUND) {
        complaint =
            fmt::format("{}: {}", path, std::system_category().message(static_cast<int>(error)));
    } else if (fs::path(path).has_parent_path() && fs::exists(path, unreadable)) {
        complaint = path + ": a DLL that it needs was not found";
    }
    return std::nullopt;
}

std::optional<SharedLibrary> SharedLibrary::find_loaded(const std::string& name) {
    auto* const handle = GetModuleHandleW(fs::path(name).c_str());
    return handle != nullptr ? std::optional(SharedLibrary(handle, name)) : std::nullopt;
}

std::string SharedLibrary::file() const {
    std::array<wchar_t, 32768> name{};
    GetModuleFileNameW(static_cast<HMODULE>(handle_), name.data(), name.size());
    return fs::path(name.data()).string();
}

/// As on Linux, a library also offers the functions of those that it needs: cuBLAS, cuBLASLt's.
void* SharedLibrary::address_of(const char* name) const {
    const auto find = [&](HMODULE library) { return GetProcAddress(library, name); };
    auto* const library = static_cast<HMODULE>(handle_);
    FARPROC own = find(library);
    return reinterpret_cast<void*>(own != nullptr ? own : find_in_imports(library, find));
}

}  // namespace gpudiag
