#include "checks/sqrt_chain/request.hpp"

namespace gpudiag::sqrt_chain {
namespace {

/// Of all steps together. It keeps host and device to a few hundred megabytes at any size.
constexpr std::size_t most_values_in_chunk = std::size_t{1} << 24U;

}  // namespace

Setup setup_of(const Params& params) {
    const bool exhaustive = params.flag("exhaustive");
    Setup setup{.total = exhaustive ? std::size_t{1} << 32U : params.count("n"),
                .depth = exhaustive ? 1 : params.count("depth"),
                .root = params.flag("fast-math") ? Root::approximate : Root::ieee,
                .geometry = {.block_size = params.count("block-size")},
                .all_floats = exhaustive};
    const std::size_t block = std::max<std::size_t>(setup.geometry.block_size, 1);
    setup.chunk_size =
        std::min(setup.total, std::max(block, most_values_in_chunk / setup.depth / block * block));
    return setup;
}

Footprint footprint(const Params& params, std::size_t /*threads*/) {
    if (params.given("result")) {
        return {.host_bytes = 8 * static_cast<double>(params.count("n"))};
    }
    const Setup setup = setup_of(params);
    const double step = static_cast<double>(std::min(setup.chunk_size, most_values_in_chunk)) *
                        (params.text("dtype") == "fp64" ? 8 : 4);
    const double run = step * static_cast<double>(setup.depth + 2);
    return {.host_bytes = 3 * run, .device_bytes = run};
}

}  // namespace gpudiag::sqrt_chain
