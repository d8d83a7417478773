#pragma once

#include <array>
#include <cstdint>
#include <source_location>
#include <stdexcept>
#include <string>
#include <utility>

#include "kernels/base/names.hpp"

namespace gpudiag {

// clang-format off
enum class Cause : std::uint8_t {
    no_driver, stub_library, driver_too_old, driver_mismatch, no_device, no_permission,
    fabric_manager, device_busy, no_kernel_image, library_missing, out_of_memory, unsupported,
    bad_input,
    launch_rejected, watchdog, cuda_error, crash, hang, no_convergence, interrupted, no_record,
    not_run, tail_unwritten, short_copy, out_of_bounds, transposed,
    rounding, reduced_precision, flush_to_zero, cancellation, non_finite, too_few_digits,
    bit_flip, faulty_sm, faulty_memory, corrupt_transfer, intermittent, ecc_errors, xid,
    pcie_replays, throttled, idle_slowdown, slower_than_peers, sms_not_reached,
    unknown,
};
inline constexpr auto cause_names = std::to_array<std::string_view>({
    "no-driver", "stub-library", "driver-too-old", "driver-mismatch", "no-device", "no-permission",
    "fabric-manager", "device-busy", "no-kernel-image", "library-missing", "out-of-memory",
    "unsupported", "bad-input",
    "launch-rejected", "watchdog", "cuda-error", "crash", "hang", "no-convergence", "interrupted",
    "no-record",
    "not-run", "tail-unwritten", "short-copy", "out-of-bounds", "transposed",
    "rounding", "reduced-precision", "flush-to-zero", "cancellation", "non-finite",
    "too-few-digits",
    "bit-flip", "faulty-sm", "faulty-memory", "corrupt-transfer", "intermittent", "ecc-errors",
    "xid", "pcie-replays", "throttled", "idle-slowdown", "slower-than-peers", "sms-not-reached",
    "unknown",
});
// clang-format on
static_assert(cause_names.size() == static_cast<std::size_t>(Cause::unknown) + 1);
constexpr Names names_of(Cause /*tag*/) { return cause_names; }

/// Why a job could not be finished, in words for its user.
struct Problem {
    Cause cause = Cause::unknown;
    std::string summary;   ///< What happened, in a few words.
    std::string evidence;  ///< What was seen, and what it means.
    std::string advice;
    std::string status;   ///< A sentence on the call that failed, for those who know CUDA.
    bool sticky = false;  ///< CUDA is unusable in this process from now on.
    std::string stage;    ///< Filled in by the stage that it interrupts.
};

class Error : public std::runtime_error {
public:
    explicit Error(Problem problem)
        : std::runtime_error(problem.summary + ": " + problem.evidence),
          problem_(std::move(problem)) {}

    [[nodiscard]] const Problem& problem() const { return problem_; }

    void happened_in(const std::string& stage) {
        if (problem_.stage.empty()) {
            problem_.stage = stage;
        }
    }

private:
    Problem problem_;
};

/// A command that makes no sense. It is answered with one line and no record.
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// "cuda_backend.cpp:42": a place in the source, without the folders of the machine that built it.
inline std::string place_of(const std::source_location& where) {
    const std::string path = where.file_name();
    return path.substr(path.rfind('/') + 1) + ":" + std::to_string(where.line());
}

}  // namespace gpudiag
