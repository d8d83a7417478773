#pragma once

#include <unordered_map>

#include "apps/agent/requests.hpp"
#include "apps/agent/scanner.hpp"

namespace gpudiag::agent {

/// Finds the pointers and the sizes among the arguments of launches.
class ArgumentReader {
public:
    struct Arguments {
        std::vector<ScanTarget> targets;  ///< Each from the lowest pointer into it to its end.
        bool is_new_kernel = false;
    };

    ArgumentReader(const Driver& driver, Recorder& recorder, const Allocations& allocations)
        : driver_(&driver), recorder_(&recorder), allocations_(&allocations) {}

    /// Fills in the kernel and all that is known of the arguments. `symbol` may be null.
    Arguments read(const LaunchRequest& request, const char* symbol, trace::Launched& into);

    /// After code is unloaded, its handles may come to stand for other kernels.
    void forget_kernels();

private:
    struct Kernel {
        trace::NameId name = 0;
        std::vector<Range> parameters;  ///< Where each lies in the packed arguments.
    };

    std::shared_ptr<const Kernel> kernel_of(CUfunction function, const char* symbol, bool& is_new);
    void read_parameter(std::uint16_t index, std::span<const std::byte> bytes,
                        trace::Launched& launch, std::vector<ScanTarget>& targets) const;

    const Driver* driver_;
    Recorder* recorder_;
    const Allocations* allocations_;
    std::mutex mutex_;
    std::unordered_map<CUfunction, std::shared_ptr<const Kernel>> kernels_;
};

}  // namespace gpudiag::agent
