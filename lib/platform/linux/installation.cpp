#include "lib/platform/installation.hpp"

#include <algorithm>
#include <array>
#include <fstream>

#include "lib/platform/files.hpp"

namespace gpudiag {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
    std::error_code unreadable;
    return fs::exists(path, unreadable);
}

std::string first_word(const fs::path& file) {
    std::string word;
    std::ifstream(file) >> word;
    return word;
}

std::optional<std::vector<std::string>> gpus_on_bus(const fs::path& root) {
    const std::vector<fs::path> devices = matches_of(root, "sys/bus/pci/devices/*");
    if (devices.empty()) {
        return std::nullopt;
    }
    std::vector<std::string> drivers;
    for (const fs::path& device : devices) {
        // Class 3 is display controllers, which leaves out a card's audio, and NVSwitches.
        if (first_word(device / "vendor") == "0x10de" &&
            first_word(device / "class").starts_with("0x03")) {
            std::error_code unbound;
            drivers.push_back(fs::read_symlink(device / "driver", unbound).filename().string());
        }
    }
    return drivers;
}

/// Some containers hide the folder in /sys, and some the one in /proc, where the version is the
/// first word that is all digits and dots.
std::string module_version(const fs::path& root) {
    if (std::string version = first_word(root / "sys/module/nvidia/version"); !version.empty()) {
        return version;
    }
    std::ifstream banner(root / "proc/driver/nvidia/version");
    for (std::string word; banner >> word;) {
        if (word.find_first_not_of("0123456789.") == std::string::npos) {
            return word;
        }
    }
    return "";
}

DeviceNodes device_nodes(const fs::path& root) {
    if (!is_there(root / "dev/nvidiactl")) {
        return DeviceNodes::missing;
    }
    // A scheduler forbids the GPUs of other jobs, so one that is allowed is enough.

    const std::vector<fs::path> gpus = matches_of(root / "dev", "nvidia[0-9]*");
    const bool usable =
        may_read_and_write(root / "dev/nvidiactl") &&
        (gpus.empty() || std::ranges::any_of(gpus, may_read_and_write)) &&
        std::ranges::all_of(matches_of(root / "dev", "nvidia-uvm"), may_read_and_write);
    return usable ? DeviceNodes::usable : DeviceNodes::forbidden;
}

}  // namespace

Installation read_installation(const fs::path& root) {
    const std::string kernel = first_word(root / "proc/sys/kernel/osrelease");
    const bool in_wsl = kernel.find("icrosoft") != std::string::npos;
    const bool has_bus = !in_wsl && !is_there(root / "etc/nv_tegra_release");
    constexpr std::array container_marks{".dockerenv", "run/.containerenv", ".singularity.d",
                                         "run/secrets/kubernetes.io"};
    const auto is_marked = [&](const char* mark) { return is_there(root / mark); };
    return {.gpus_on_bus = has_bus ? gpus_on_bus(root) : std::nullopt,
            .module_version = module_version(root),
            .nodes = device_nodes(root),
            // systemd takes WSL itself for a container.
            .in_container = std::ranges::any_of(container_marks, is_marked) ||
                            (!in_wsl && is_marked("run/systemd/container")),
            .in_wsl = in_wsl,
            .in_desktop_vm = kernel.ends_with("linuxkit"),
            .has_battery = !matches_of(root, "sys/class/power_supply/BAT*").empty()};
}

}  // namespace gpudiag
