#include "kernels/runtime/cuda_check.hpp"

#include <fmt/format.h>

#include "lib/base/error.hpp"
#include "lib/base/sticky_errors.hpp"
#include "lib/base/text.hpp"

namespace gpudiag {
namespace {

/// CUDA gives one status for an old driver and for none; the version tells them apart.
Problem insufficient_driver() {
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
        return {.cause = Cause::no_driver,
                .summary = "no NVIDIA driver was found",
                .evidence =
                    "The driver's library, libcuda.so.1, cannot be loaded. The CUDA toolkit "
                    "alone does not bring it.",
                .advice =
                    "install the NVIDIA driver and see that nvidia-smi works; start a "
                    "container with --gpus all. Without a GPU, --device cpu shows how the "
                    "check works."};
    }
    return {.cause = Cause::driver_too_old,
            .summary = "the NVIDIA driver is too old",
            .evidence = fmt::format("It runs CUDA up to {}, and this gpudiag was built with {}.",
                                    cuda_version_text(driver), cuda_version_text(CUDART_VERSION)),
            .advice = CUDART_VERSION >= 13000 ? "install driver 580 or later, or use gpudiag's "
                                                "package, which runs from driver 525"
                                              : "install driver 525 or later"};
}

Problem meaning_of(cudaError_t status) {
    const auto problem = [](Cause cause, const char* summary, const char* evidence,
                            const char* advice) {
        return Problem{.cause = cause, .summary = summary, .evidence = evidence, .advice = advice};
    };
    switch (status) {
        case cudaErrorInsufficientDriver: return insufficient_driver();
        case cudaErrorStubLibrary:
            return problem(Cause::stub_library,
                           "the toolkit's stub was loaded in the driver's place",
                           "The libcuda in a stubs folder is only for linking.",
                           "take the stubs folder out of LD_LIBRARY_PATH");
        case cudaErrorSystemDriverMismatch:
        case cudaErrorCompatNotSupportedOnDevice:
            return problem(Cause::driver_mismatch, "the driver's parts do not match",
                           "The kernel module and libcuda have different versions, as they do "
                           "after an update.",
                           "reboot; if that does not help, install the driver again");
        case cudaErrorNoDevice:
            return problem(Cause::no_device, "CUDA sees no GPU",
                           "The driver is installed, and offers this process no device.",
                           "see what nvidia-smi lists, and whether CUDA_VISIBLE_DEVICES hides it");
        case cudaErrorSystemNotReady:
            return problem(
                Cause::fabric_manager, "the fabric manager is not running",
                "GPUs that are joined by NVSwitches cannot be used until that service has set the "
                "switches up.",
                "systemctl start nvidia-fabricmanager; its version must be the driver's");
        case cudaErrorDevicesUnavailable:
            return problem(Cause::device_busy, "the GPU is taken",
                           "It is in an exclusive or prohibited compute mode, and is not free.",
                           "see in nvidia-smi who is using it, and try again later");
        case cudaErrorMpsConnectionFailed:
        case cudaErrorMpsRpcFailure:
        case cudaErrorMpsServerNotReady:
        case cudaErrorMpsMaxClientsReached:
        case cudaErrorMpsMaxConnectionsReached:
            return problem(Cause::device_busy, "the MPS server did not take this process",
                           "The GPU is shared through MPS, whose server is busy, is another "
                           "user's, or is starting again. That says nothing about the card.",
                           "try again later, or read server.log in $CUDA_MPS_LOG_DIRECTORY");
        case cudaErrorNoKernelImageForDevice:
        case cudaErrorUnsupportedPtxVersion:
            return problem(Cause::no_kernel_image, "this build has no code for this GPU",
                           "None of the architectures built in runs on this card and driver.",
                           "build again with -DCMAKE_CUDA_ARCHITECTURES=native; cards before "
                           "Turing need CUDA 12");
        case cudaErrorMemoryAllocation:
            return problem(Cause::out_of_memory, "the GPU has too little free memory",
                           "An allocation was refused. Another program may hold the memory.",
                           "see in nvidia-smi who is using it, or ask for a smaller size");
        case cudaErrorLaunchTimeout:
            return problem(Cause::watchdog, "the display watchdog stopped a kernel",
                           "A kernel that was sized for a fraction of a second ran for seconds.",
                           "close other programs that use the GPU, and run again");
        case cudaErrorECCUncorrectable:
            return problem(Cause::ecc_errors, "the GPU reported a memory error",
                           "Its error correction found damage that it could not repair.",
                           "read nvidia-smi -q -d ECC, and have the card checked");
        case cudaErrorMpsClientTerminated:
            return problem(Cause::interrupted, "the MPS server ended this process's work",
                           "That is an operator's act, and says nothing about the card.",
                           "run again");
        default:
            return {.cause = Cause::cuda_error,
                    .summary = "a CUDA call failed",
                    .evidence = fmt::format("CUDA says: {}.", cudaGetErrorString(status))};
    }
}

[[noreturn]] void fail(Problem problem, cudaError_t status, std::string_view call,
                       const SourcePlace& where) {
    static_cast<void>(cudaGetLastError());  // Or the next launch would be blamed for it too.
    problem.code = status;
    problem.sticky = is_sticky(status);
    // With no driver the status's name, "insufficient driver", would only mislead.
    if (problem.cause != Cause::no_driver) {
        problem.status = fmt::format("{} returned {} ({}) at {}.", call, cudaGetErrorName(status),
                                     static_cast<int>(status), where.text());
    }
    throw Error(std::move(problem));
}

}  // namespace

void check(cudaError_t status, std::string_view call, SourcePlace where) {
    if (status != cudaSuccess) {
        fail(meaning_of(status), status, call, where);
    }
}

void check_launch(std::string_view kernel, LaunchShape shape, SourcePlace where) {
    const cudaError_t status = cudaGetLastError();
    if (status == cudaSuccess) {
        return;
    }
    Problem problem = meaning_of(status);
    if (status == cudaErrorInvalidValue || status == cudaErrorInvalidConfiguration ||
        status == cudaErrorLaunchOutOfResources) {
        problem = {.cause = Cause::launch_rejected,
                   .summary = "a kernel launch was rejected",
                   .evidence = fmt::format("The card does not take {} of {}, so nothing ran.",
                                           count_of(shape.blocks, "block"),
                                           count_of(shape.threads, "thread")),
                   .advice = "call cudaGetLastError() after every launch"};
    }
    fail(std::move(problem), status, fmt::format("The launch of {}", kernel), where);
}

Problem unexplained_failure(std::string_view library, std::string_view call, std::string advice) {
    // The libraries call it an internal error when there is no room for their own kernels.
    constexpr std::size_t little = std::size_t{128} << 20U;
    std::size_t free = 0;
    std::size_t total = 0;
    static_cast<void>(cudaGetLastError());
    const cudaError_t status = cudaMemGetInfo(&free, &total);
    if (!is_sticky(status) && (free < little || call.find("Create") != std::string_view::npos)) {
        return {.cause = Cause::out_of_memory,
                .summary = fmt::format("{} could not get the resources that it needs", library),
                .advice = "see in nvidia-smi who holds the GPU's memory",
                .sticky = true};
    }
    // The CUDA error behind it is hidden, and may be one that spoils the context.
    return {.cause = Cause::cuda_error,
            .summary = fmt::format("a {} call failed", library),
            .advice = std::move(advice),
            .sticky = true};
}

}  // namespace gpudiag
