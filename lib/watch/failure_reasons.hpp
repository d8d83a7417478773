#pragma once

#include "lib/watch/issues.hpp"
#include "lib/watch/unfinished.hpp"

/// Why a call failed, and what would have worked.
namespace gpudiag::watch {

/// What a failure is explained from.
struct Surroundings {
    const Catalog* catalog = nullptr;
    const Buffers* buffers = nullptr;
    trace::DeviceUsed device;
};

/// "error 1 (invalid argument)"
std::string status_text(const trace::Failed& failure, const Catalog& catalog);

/// For any failure but a sticky error.
Issue explain_failure(const trace::Failed& failure, const Surroundings& around);

/// A kernel's error, which `failure` was only the first call to report.
Issue explain_sticky_error(const trace::Failed& failure, const std::vector<LaunchPtr>& suspects,
                           const Surroundings& around);

/// Whether the copy was given something other than device memory where it needs that.
bool lacks_device_pointer(const trace::Copied& copy);

/// The first argument that is declared a pointer, and is null or unknown to CUDA.
std::optional<trace::Pointer> stray_pointer(const trace::Launched& launch, const Catalog& catalog);

}  // namespace gpudiag::watch
