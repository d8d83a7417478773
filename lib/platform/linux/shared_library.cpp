#include "lib/platform/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

namespace gpudiag {

std::optional<SharedLibrary> SharedLibrary::open(const std::string& path) {
    void* const handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    return handle != nullptr ? std::optional(SharedLibrary(handle, path)) : std::nullopt;
}

std::optional<SharedLibrary> SharedLibrary::open_bound(const std::string& path,
                                                       std::string& complaint) {
    void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) {
        const std::string said = dlerror();
        complaint = said.starts_with(path + ": cannot open") ? "" : said;
        return std::nullopt;
    }
    return SharedLibrary(handle, path);
}

std::optional<SharedLibrary> SharedLibrary::find_loaded(const std::string& name) {
    void* const handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    return handle != nullptr ? std::optional(SharedLibrary(handle, name)) : std::nullopt;
}

std::string SharedLibrary::file() const {
    const link_map* loaded = nullptr;
    const std::string name =
        dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0 ? loaded->l_name : path_;
    std::error_code error;
    const std::filesystem::path real = std::filesystem::canonical(name, error);
    return error ? name : real.string();
}

void* SharedLibrary::address_of(const char* name) const { return dlsym(handle_, name); }

}  // namespace gpudiag
