#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "kernels/runtime/progress.hpp"

namespace gpudiag {

/// The files in /dev through which a process reaches the driver.
enum class DeviceNodes : std::uint8_t { missing, forbidden, usable };

/// What can be seen of NVIDIA's hardware and driver without CUDA's help.
struct Installation {
    /// For each NVIDIA GPU on the PCI bus, the kernel driver that holds it, or "". Nothing where
    /// the GPUs are not to be found on a bus: under WSL, on a Jetson, and in some sandboxes.
    std::optional<std::vector<std::string>> gpus_on_bus;
    std::string module_version;  ///< Empty if NVIDIA's kernel module is not loaded.
    DeviceNodes nodes = DeviceNodes::missing;
    bool in_container = false;
    bool in_wsl = false;
    bool in_desktop_vm = false;  ///< Docker Desktop's own virtual machine, which has no GPU.
    bool has_battery = false;
    std::string libcuda;  ///< The file that was loaded; empty if none could be.
    std::optional<std::string> visible_devices;

    /// From the file's name; empty if that has none.
    [[nodiscard]] std::string libcuda_version() const;

    /// As a record has them.
    [[nodiscard]] Environment facts() const;
};

/// What the files below `root` say: all but `libcuda` and `visible_devices`.
Installation read_installation(const std::filesystem::path& root);

/// Of this machine and this process. It loads libcuda, so it is for a worker.
Installation inspect_installation();

}  // namespace gpudiag
