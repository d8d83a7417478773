#pragma once

#include <string>
#include <vector>

#include "kernels/base/host_array.hpp"
#include "kernels/base/sm_map.hpp"
#include "kernels/base/time.hpp"

namespace gpudiag {

/// A write into the guard zone on one side of a buffer.
struct GuardBreach {
    std::string buffer;
    bool after = true;            ///< Past the end, or before the start.
    std::size_t bytes = 0;        ///< How many were changed.
    std::size_t reach_bytes = 0;  ///< How far from the buffer the farthest of them lies.
};

/// What one run left behind.
template <class T>
struct Observation {
    HostArray<T> values;
    SmMap sms;
    std::vector<GuardBreach> breaches;
    Seconds kernel_time{};
};

}  // namespace gpudiag
