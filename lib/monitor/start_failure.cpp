#include "lib/monitor/start_failure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "lib/base/text.hpp"

namespace gpudiag {
namespace {

std::optional<Problem> stub(const Installation& seen) {
    if (seen.libcuda.find("/stubs/") == std::string::npos) {
        return std::nullopt;
    }
    return Problem{.cause = Cause::stub_library,
                   .summary = "the toolkit's stub was loaded in the driver's place",
                   .evidence = seen.libcuda + " is only for linking.",
                   .advice = "take its folder out of LD_LIBRARY_PATH"};
}

/// cudaErrorUnknown
constexpr int unknown_error = 999;

std::optional<Problem> docker_desktop(const Installation& seen) {
    if (seen.in_desktop_vm) {
        return Problem{
            .cause = Cause::no_driver,
            .summary = "Docker Desktop's virtual machine has no GPU",
            .evidence = "Docker Desktop gives containers a GPU only on Windows, through WSL 2.",
            .advice =
                "on Windows, turn on its WSL 2 engine; on Linux, use Docker Engine with the NVIDIA "
                "Container Toolkit"};
    }
    if (seen.in_wsl && seen.in_container && seen.libcuda.empty()) {
        return Problem{
            .cause = Cause::no_driver,
            .summary = "this container was started without GPUs",
            .evidence = "Under WSL a container gets libcuda from Windows, and this one has none.",
            .advice = "start it with --gpus all, and install no NVIDIA driver inside it"};
    }
    return std::nullopt;
}

std::optional<Problem> windows_driver(const Installation& seen) {
    // A container has Windows's library mounted wherever its system keeps libraries.
    if (!seen.in_wsl || seen.in_container || seen.libcuda.starts_with("/usr/lib/wsl/")) {
        return std::nullopt;
    }
    return Problem{.cause = Cause::no_driver,
                   .summary = "the driver of Windows does not reach into WSL",
                   .evidence = seen.libcuda.empty()
                                   ? "Under WSL libcuda comes from Windows, and none was found."
                                   : "Under WSL libcuda must come from Windows, and " +
                                         seen.libcuda + " does not.",
                   .advice =
                       "install the NVIDIA driver on Windows, use WSL 2, and remove any NVIDIA "
                       "driver from Linux"};
}

std::optional<Problem> hardware(const Installation& seen) {
    if (!seen.gpus_on_bus) {
        return std::nullopt;
    }
    const std::vector<std::string>& drivers = *seen.gpus_on_bus;
    const auto held_by = [&](const char* driver) {
        return std::ranges::count(drivers, driver) > 0;
    };
    if (drivers.empty()) {
        const bool no_driver = seen.libcuda.empty();
        return Problem{
            .cause = no_driver ? Cause::no_driver : Cause::no_device,
            .summary = no_driver ? "this machine has no NVIDIA driver, and no NVIDIA GPU"
                                 : "this machine has no NVIDIA GPU",
            .evidence = "No NVIDIA card is on its PCI bus, and CUDA runs on no other make of GPU.",
            .advice =
                "if there should be one, see that it is seated and powered, or passed through to "
                "this virtual machine. Without a GPU, --device cpu shows how a check works."};
    }
    if (held_by("nvidia")) {
        return std::nullopt;
    }
    if (held_by("nouveau")) {
        return Problem{
            .cause = Cause::no_driver,
            .summary = "the GPU is held by nouveau, which cannot run CUDA",
            .evidence = "While that open driver is bound to the card, NVIDIA's cannot be.",
            .advice =
                "install NVIDIA's driver from your distribution, which blacklists nouveau, and "
                "reboot"};
    }
    if (held_by("vfio-pci")) {
        return Problem{.cause = Cause::no_device,
                       .summary = "the GPU is set aside for a virtual machine",
                       .evidence = "vfio-pci is bound to the card.",
                       .advice = "run gpudiag in that virtual machine"};
    }
    if (!seen.module_version.empty()) {
        return Problem{.cause = Cause::no_device,
                       .summary = "NVIDIA's kernel module has not taken the GPU",
                       .evidence = fmt::format("Module {} is loaded, and is bound to no card.",
                                               seen.module_version),
                       .advice =
                           "read the lines with NVRM in dmesg: the card may be too old or too new "
                           "for this driver"};
    }
    return Problem{.cause = Cause::no_driver,
                   .summary = "NVIDIA's kernel module is not loaded",
                   .evidence = fmt::format("The PCI bus has {}, with no driver.",
                                           count_of(drivers.size(), "NVIDIA GPU")),
                   .advice =
                       "install the NVIDIA driver; if it is installed, try sudo modprobe nvidia, "
                       "and see whether Secure Boot or a new kernel keeps it out"};
}

std::optional<Problem> access(const Installation& seen) {
    if (seen.nodes == DeviceNodes::forbidden) {
        return Problem{
            .cause = Cause::no_permission,
            .summary = "you have no permission to use the GPU",
            .evidence = "The files /dev/nvidia* cannot be opened for reading and writing."};
    }
    if (seen.module_version.empty()) {
        return std::nullopt;
    }
    const bool no_library = seen.libcuda.empty();
    const Cause cause = no_library ? Cause::no_driver : Cause::no_device;
    if (seen.in_container && (no_library || seen.nodes == DeviceNodes::missing)) {
        return Problem{.cause = cause,
                       .summary = "this container was started without GPUs",
                       .evidence = fmt::format(
                           "The host runs driver {}, and the container has no {}.",
                           seen.module_version, no_library ? "libcuda.so.1" : "/dev/nvidiactl"),
                       .advice =
                           "docker run --gpus all, apptainer run --nv, or a request for "
                           "nvidia.com/gpu in Kubernetes"};
    }
    if (no_library) {
        return Problem{
            .cause = cause,
            .summary = "only half of the NVIDIA driver is installed",
            .evidence = fmt::format("Kernel module {} is loaded, and libcuda.so.1 was not found.",
                                    seen.module_version),
            .advice =
                "install the driver's package with libcuda (libcuda1, or libnvidia-compute), in "
                "that version"};
    }
    if (seen.nodes == DeviceNodes::missing) {
        return Problem{
            .cause = cause,
            .summary = "the driver's device files are missing",
            .evidence = "The kernel module is loaded, and there is no /dev/nvidiactl.",
            .advice = "run sudo nvidia-smi once, which makes them, or install nvidia-modprobe"};
    }
    return std::nullopt;
}

std::optional<Problem> versions(const Problem& problem, const Installation& seen) {
    const std::string library = seen.libcuda_version();
    // The libcuda of a cuda-compat package is meant to be newer than the module.
    const bool is_compat = seen.libcuda.find("/compat") != std::string::npos;
    if (library.empty() || seen.module_version.empty() || library == seen.module_version ||
        (is_compat && problem.cause != Cause::driver_mismatch)) {
        return std::nullopt;
    }
    return Problem{
        .cause = Cause::driver_mismatch,
        .summary = "the driver's parts do not match",
        .evidence = fmt::format("The kernel module is version {}, and the library is {}.",
                                seen.module_version, seen.libcuda),
        .advice = is_compat ? "take the compat folder out of LD_LIBRARY_PATH"
                            : "reboot; if that does not help, install the driver again"};
}

std::optional<Problem> hidden(const Problem& problem, const Installation& seen) {
    if (!seen.visible_devices || seen.libcuda.empty() || problem.cause != Cause::no_device) {
        return std::nullopt;
    }
    return Problem{.cause = Cause::no_device,
                   .summary = "CUDA_VISIBLE_DEVICES hides every GPU",
                   .evidence = fmt::format("It is set to '{}', which leaves CUDA no device.",
                                           *seen.visible_devices),
                   .advice = "unset CUDA_VISIBLE_DEVICES; under a scheduler, ask it for a GPU"};
}

std::optional<Problem> after_suspend(const Problem& problem, const Installation& seen) {
    if (problem.code != unknown_error || seen.in_wsl || seen.on_windows) {
        return std::nullopt;
    }
    return Problem{.cause = Cause::cuda_error,
                   .summary = "the driver's module nvidia_uvm does not answer",
                   .evidence =
                       "That is what this error usually means at the start, above all after a "
                       "suspend. It is no fault of the card.",
                   .advice = std::string(seen.in_container ? "on the host, " : "") +
                             "close the programs that use CUDA, and run sudo rmmod nvidia_uvm && "
                             "sudo modprobe nvidia_uvm; or reboot"};
}

/// Under WSL the driver is Windows's, and installing Linux's over it breaks CUDA.
Problem with_advice_for_wsl(Problem problem) {
    if (problem.cause == Cause::driver_too_old || problem.cause == Cause::driver_mismatch ||
        problem.code == unknown_error) {
        problem.advice =
            "update the NVIDIA driver on Windows, and then run wsl --shutdown there; never install "
            "one inside Linux";
    }
    return problem;
}

Problem with_advice_for_windows(Problem problem) {
    if (problem.cause == Cause::no_device) {
        problem.advice =
            "see that Device Manager lists the GPU without a warning sign; a laptop's battery "
            "mode can switch it off";
    } else if (problem.code == unknown_error) {
        problem.advice =
            "restart Windows; if that does not help, install the NVIDIA driver again, and read "
            "the events from nvlddmkm in Event Viewer";
    }
    return problem;
}

}  // namespace

Problem explain_start(const Problem& problem, const Installation& installation) {
    using enum Cause;
    // From the bottom up: what is wrong with a lower layer shows in all above it.
    std::vector<std::optional<Problem>> reasons{stub(installation)};
    if (problem.cause == no_driver || problem.cause == no_device || problem.cause == cuda_error) {
        reasons.insert(reasons.end(), {docker_desktop(installation), windows_driver(installation),
                                       hardware(installation), access(installation)});
    }
    if (problem.cause != device_busy && problem.cause != out_of_memory &&
        problem.cause != no_kernel_image) {
        reasons.insert(reasons.end(),
                       {versions(problem, installation), hidden(problem, installation),
                        after_suspend(problem, installation)});
    }
    for (std::optional<Problem>& reason : reasons) {
        if (reason) {
            reason->status = problem.status;
            reason->stage = problem.stage;
            return *reason;
        }
    }
    if (installation.on_windows) {
        return with_advice_for_windows(problem);
    }
    return installation.in_wsl ? with_advice_for_wsl(problem) : problem;
}

}  // namespace gpudiag
