#include "checks/svd/request.hpp"

namespace gpudiag::svd {

Request request_of(const Params& params, std::size_t repeat) {
    const std::size_t m = params.count("m");
    const std::size_t n = params.count("n");
    const std::string type = params.text("dtype");
    const std::size_t tasks =
        params.count("tasks") * std::min(repeat, SIZE_MAX / params.count("tasks"));
    return {.layout = {.rows = std::max(m, n),
                       .cols = std::min(m, n),
                       .wide = m < n,
                       .is_complex = type.starts_with("complex"),
                       .algo = from_name<Algo>(params.text("algo")).value_or(Algo::gesvdj)},
            .type = type == "fp64" || type == "complex128" ? Dtype::fp64 : Dtype::fp32,
            .threads = std::min(params.count("threads"), tasks),
            .tasks = tasks,
            .shared_handles = params.given("handles") ? params.count("handles") : 0,
            .keeps_buffers = params.text("alloc") == "once"};
}

double device_bytes(const Request& request, std::size_t work_reals) {
    constexpr double for_a_handle = 16e6;
    const Layout& layout = request.layout;
    const auto arrays =
        static_cast<double>(((2 * layout.long_reals()) + layout.short_reals() + work_reals) *
                            format_of(request.type).bytes);
    return static_cast<double>(request.threads) * (arrays + for_a_handle);
}

/// To explain a failure the host holds A, U and A·V in complex fp64, beside the input and the
/// factors of each thread, of a verified task and of a wrong one. The workspace is a first guess,
/// which the solver's own figure replaces before any thread starts.
Footprint footprint(const Params& params, std::size_t /*threads*/) {
    const Request request = request_of(params);
    const Layout& layout = request.layout;
    const auto judged =
        static_cast<double>(16 * layout.cols * ((3 * layout.rows) + (4 * layout.cols)));
    if (params.given("s")) {
        return {.host_bytes = judged};
    }
    const auto factors = static_cast<double>((layout.long_reals() + layout.short_reals()) *
                                             format_of(request.type).bytes);
    return {.host_bytes = judged + (static_cast<double>(request.threads + 3) * factors),
            .device_bytes =
                device_bytes(request, (3 * layout.long_reals() / 2) + (2 * layout.short_reals()))};
}

}  // namespace gpudiag::svd
