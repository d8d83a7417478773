#include "lib/platform/installation.hpp"

#include <cstdlib>

#include "lib/platform/conventions.hpp"
#include "lib/platform/shared_library.hpp"

namespace gpudiag {

std::string Installation::libcuda_version() const {
    constexpr std::string_view stem = "libcuda.so.";
    const std::string name = std::filesystem::path(libcuda).filename().string();
    // 1 and 1.1 are not a driver's version.
    return name.starts_with(stem) && name.size() > stem.size() + 3 ? name.substr(stem.size()) : "";
}

std::map<std::string, std::string> Installation::facts() const {
    const auto or_else = [](const std::string& text, const char* otherwise) {
        return text.empty() ? otherwise : text;
    };
    return {{"gpus_on_bus", gpus_on_bus ? std::to_string(gpus_on_bus->size()) : "unknown"},
            {"kernel_module",
             or_else(module_version, in_wsl || on_windows ? "that of Windows" : "not found")},
            {"libcuda", or_else(libcuda, "not found")},
            {"container", in_container ? "yes" : "no"},
            {"wsl", in_wsl ? "yes" : "no"}};
}

Installation inspect_installation() {
    Installation installation = read_installation("/");
    if (const auto libcuda = SharedLibrary::open(conventions::cuda_driver)) {
        installation.libcuda = libcuda->file();
    }
    if (const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
        installation.visible_devices = visible;
    }
    return installation;
}

}  // namespace gpudiag
