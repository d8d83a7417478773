#include <dlfcn.h>

#include "kernels/base/error.hpp"
#include "kernels/runtime/shared_library.hpp"

namespace gpudiag {

std::optional<SharedLibrary> SharedLibrary::open(const std::string& path) {
    void* const handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    return handle != nullptr ? std::optional(SharedLibrary(handle, path)) : std::nullopt;
}

void* SharedLibrary::address_of(const char* name) const { return dlsym(handle_, name); }

void SharedLibrary::throw_missing(const char* name) const {
    throw Error({.cause = Cause::library_missing,
                 .summary = "a library is too old or damaged",
                 .evidence = path_ + " has no function " + name + ".",
                 .advice = "install the libraries of CUDA 12 or 13"});
}

}  // namespace gpudiag
