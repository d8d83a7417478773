#include "kernels/runtime/libraries.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "kernels/base/error.hpp"

namespace gpudiag {
namespace {

/// CUDA 13's libraries need driver 580 and a card from Turing on.
std::vector<int> usable_cuda_majors(const DeviceFacts& gpu) {
    if (gpu.driver_cuda_version >= 13000 && gpu.compute_capability >= 75) {
        return {13, 12};
    }
    return {12};
}

std::string soname(Library library, int cuda_major) {
    return library == Library::cublas ? fmt::format("libcublas.so.{}", cuda_major)
                                      : fmt::format("libcusolver.so.{}", cuda_major - 1);
}

/// The empty folder stands for the dynamic linker's own search.
std::vector<std::string> usual_folders() {
    std::vector<std::string> folders{""};
    for (const auto& [variable, below] :
         {std::pair{"CUDA_HOME", "/lib64/"}, std::pair{"CONDA_PREFIX", "/lib/"}}) {
        if (const char* root = std::getenv(variable)) {
            folders.push_back(std::string(root) + below);
        }
    }
    folders.emplace_back(GPUDIAG_TOOLKIT_LIBRARIES "/");
    folders.emplace_back("/usr/local/cuda/lib64/");
    return folders;
}

/// Both libraries have `status get(libraryPropertyType, int*)`, where 0 is major and 1 minor.
std::string version_of(Library library, const SharedLibrary& loaded) {
    const auto get = loaded.get<int(int, int*)>(library == Library::cublas ? "cublasGetProperty"
                                                                           : "cusolverGetProperty");
    int major = 0;
    int minor = 0;
    return get(0, &major) == 0 && get(1, &minor) == 0 ? fmt::format("{}.{}", major, minor)
                                                      : "unknown";
}

}  // namespace

std::vector<std::string> library_candidates(Library library, const DeviceFacts& gpu,
                                            const std::string& folder) {
    std::vector<std::string> files;
    for (const auto& place : folder.empty() ? usual_folders() : std::vector{folder + "/"}) {
        for (const int major : usable_cuda_majors(gpu)) {
            files.push_back(place + soname(library, major));
        }
    }
    return files;
}

std::shared_future<SharedLibrary> Libraries::fetch(Library library) {
    const std::scoped_lock lock(mutex_);
    auto& pending = loads_[library];
    if (!pending.valid()) {
        pending = std::async(std::launch::async, [this, library] { return load(library); });
    }
    return pending;
}

SharedLibrary Libraries::load(Library library) const {
    for (const std::string& file : library_candidates(library, gpu_, folder_)) {
        if (auto loaded = SharedLibrary::open(file)) {
            const char* key = library == Library::cublas ? "cublas" : "cusolver";
            progress_->learned({{key, version_of(library, *loaded)}});
            return *std::move(loaded);
        }
    }
    throw Error({.cause = Cause::library_missing,
                 .summary = fmt::format("{} was not found", name_of(library)),
                 .evidence = fmt::format("{} could not be loaded from {}.",
                                         soname(library, usable_cuda_majors(gpu_).front()),
                                         folder_.empty() ? "the usual places" : folder_),
                 .advice = fmt::format("install {} with the CUDA toolkit, or name its folder with "
                                       "--cuda-libs",
                                       name_of(library))});
}

}  // namespace gpudiag
