#include "checks/matmul/request.hpp"

#include <algorithm>

#include "lib/verify/matmul/panels.hpp"

namespace gpudiag::matmul {
namespace {

constexpr Seconds longest_full_reference{10};

double real(std::size_t count) { return static_cast<double>(count); }

double operand_values(const Shape& shape) {
    return real(shape.batch) * real(shape.k) * (real(shape.m) + real(shape.n));
}

double output_values(const Shape& shape) {
    return real(shape.batch) * real(shape.m) * real(shape.n);
}

}  // namespace

Shape shape_of(const Params& params) {
    // With --result the flags describe the files, which are transposed as they are read.
    const bool stores_operands = !params.given("result");
    return {.m = params.count("m"),
            .n = params.count("n"),
            .k = params.count("k"),
            .batch = params.count("batch"),
            .transpose_a = stores_operands && params.flag("transpose-a"),
            .transpose_b = stores_operands && params.flag("transpose-b")};
}

Request request_of(const Params& params, std::size_t threads) {
    Request request{.shape = shape_of(params),
                    .type = params.choice<Dtype>("dtype"),
                    .impl = params.text("impl") == "kernel" ? Impl::kernel : Impl::cublas,
                    .data = params.choice<Data>("data")};
    const std::string reference = params.text("reference");
    request.sampled = reference == "auto" ? full_reference_time(request.shape, request.type,
                                                                threads) > longest_full_reference
                                          : reference == "sampled";
    return request;
}

bool worth_keeping(const Request& request) {
    return !request.sampled && output_values(request.shape) <= replay_values &&
           operand_values(request.shape) <= 2 * replay_values;
}

Footprint footprint(const Params& params, std::size_t threads) {
    if (params.given("result")) {
        return {.host_bytes = (32 * operand_values(shape_of(params))) +
                              (40 * output_values(shape_of(params)))};
    }
    const Request request = request_of(params, threads);
    const Shape& shape = request.shape;
    const double value_bytes = request.type == Dtype::fp64 ? 8 : 4;
    const double on_device = device_bytes(shape, request.type, request.impl);
    const double outputs = output_values(shape) * value_bytes;
    const double operands = operand_values(shape) * value_bytes;
    const double packed = is_for_tensor_cores(request.type) ? on_device - outputs : 0;
    const double reference = (std::min<double>(output_values(shape), panel_values) * 16) +
                             (std::min<double>(output_values(shape), replay_values) * value_bytes);
    const double checksums =
        24 * real(shape.batch) * (real(shape.m) + real(shape.n) + real(shape.k));
    const double scratch = real(threads) * 8e6;
    return {.host_bytes = ((worth_keeping(request) ? 2 : 1) * (operands + reference)) +
                          (2 * outputs) + packed + checksums + scratch,
            .device_bytes = on_device};
}

}  // namespace gpudiag::matmul
