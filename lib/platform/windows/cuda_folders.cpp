#include "lib/platform/cuda_folders.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.hpp"
#include "lib/platform/files.hpp"
#include "lib/platform/host.hpp"

namespace gpudiag {

namespace fs = std::filesystem;

std::string library_file(std::string_view name, int version) {
    return fmt::format("{}64_{}.dll", name, version);
}

/// Today's drivers put it in System32, and older ones beside nvidia-smi.
std::vector<std::string> nvml_files() {
    return {"nvml.dll",
            environment_variable("ProgramFiles") + "/NVIDIA Corporation/NVSMI/nvml.dll"};
}

std::vector<fs::path> usual_installations() {
    std::vector<fs::path> roots;
    add_matches(roots, environment_variable("ProgramFiles"),
                {"NVIDIA GPU Computing Toolkit/CUDA/v*"});
    roots.emplace_back(environment_variable("CUDA_PATH"));
    std::ranges::reverse(roots);  // The chosen toolkit, and then the newest.

    const std::string path = environment_variable("PATH");
    for (const fs::path programs : split(path, ';')) {
        if (programs.is_absolute() && !matches_of(programs, "python.exe").empty()) {
            // A virtual environment has its python.exe one folder down.
            roots.insert(roots.end(), {programs, (programs / "..").lexically_normal()});
        }
    }
    add_matches(roots, environment_variable("LOCALAPPDATA"), {"Programs/Python/Python3*"});
    add_matches(roots, environment_variable("APPDATA"), {"Python/Python3*/site-packages"});
    return roots;
}

/// CUDA 13 keeps its DLLs one folder deeper than CUDA 12, and PyTorch has copies of its own.
std::vector<fs::path> library_folders(const fs::path& root) {
    std::vector<fs::path> folders;
    add_matches(folders, root,
                {"bin/x64", "bin", "Library/bin/x64", "Library/bin", "cu*/bin/x86_64", "cu*/bin"});
    for (const fs::path& packages : {root, root / "Lib" / "site-packages"}) {
        add_matches(folders, packages, {"torch/lib", "nvidia/cu*/bin/x86_64", "nvidia/cu*/bin"});
    }
    return folders;
}

std::vector<Companion> companions_of_cusolver(int cuda_major) {
    return {{.wheel = "nvjitlink", .file = fmt::format("nvJitLink_{}0_0.dll", cuda_major)},
            {.wheel = "cusparse", .file = library_file("cusparse", 12)}};
}

}  // namespace gpudiag
