#pragma once

#include "kernels/svd/solver.hpp"
#include "lib/harness/descriptor.hpp"

namespace gpudiag::svd {

/// cuSOLVER and LAPACK count in 32 bits, and their workspaces are a few times the matrix.
inline constexpr std::size_t most_entries = std::size_t{1} << 28U;

/// One case's parameters, typed.
struct Request {
    Layout layout;
    Dtype type = Dtype::fp32;  ///< Of a real number, or of half a complex one.
    std::size_t threads = 1;   ///< No more than there are tasks.
    std::size_t tasks = 1;
    std::size_t shared_handles = 0;  ///< 0 for a handle to each thread.
    bool keeps_buffers = false;
};

Request request_of(const Params& params, std::size_t repeat = 1);

/// What all threads hold on the device, with a workspace of so many reals each.
double device_bytes(const Request& request, std::size_t work_reals);

Footprint footprint(const Params& params, std::size_t threads);

}  // namespace gpudiag::svd
