#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gpudiag {

/// The files in /dev through which a process reaches the driver.
enum class DeviceNodes : std::uint8_t { missing, forbidden, usable };

/// What can be seen of NVIDIA's hardware and driver without CUDA's help.
struct Installation {
    /// For each NVIDIA GPU on the PCI bus, the kernel driver that holds it, or "". Nothing where
    /// the GPUs are not to be found on a bus: on Windows and WSL, on a Jetson, and in sandboxes.
    std::optional<std::vector<std::string>> gpus_on_bus;
    std::string module_version;  ///< Empty if NVIDIA's kernel module is not loaded.
    DeviceNodes nodes = DeviceNodes::missing;
    bool in_container = false;
    bool in_wsl = false;
    bool on_windows = false;
    bool in_desktop_vm = false;  ///< Docker Desktop's own virtual machine, which has no GPU.
    bool has_battery = false;
    std::string libcuda;  ///< The file that was loaded; empty if none could be.
    std::optional<std::string> visible_devices;

    /// From the file's name; empty if that has none.
    [[nodiscard]] std::string libcuda_version() const;

    /// As a record has them.
    [[nodiscard]] std::map<std::string, std::string> facts() const;
};

/// What the system says, which Linux does in files below `root`: all but `libcuda` and
/// `visible_devices`.
Installation read_installation(const std::filesystem::path& root);

/// Of this machine and this process. It loads libcuda, so it is for a worker.
Installation inspect_installation();

}  // namespace gpudiag
