#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

/// A GPU that is simulated on the host, well enough for the agent of `gpudiag run`: the driver, the
/// part of CUPTI that reports its calls, and a program that uses them.
namespace simulated {

/// What a `CUfunction` points at.
struct Kernel {
    enum class Ending : std::uint8_t { finishes, never, illegal_address };

    const char* symbol = nullptr;
    std::vector<std::size_t> parameter_bytes;
    void (*run)(void** arguments, unsigned blocks, unsigned threads) = nullptr;
    Ending ending = Ending::finishes;
};

}  // namespace simulated
