#include "checks/info/arithmetic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/matmul/product.hpp"
#include "lib/base/text.hpp"
#include "lib/verify/output_hash.hpp"

namespace gpudiag::info {

std::vector<float> probe_values(Random random) {
    std::vector<float> values(probe_side * probe_side);
    for (std::size_t i = 0; i < values.size(); ++i) {
        // Even bf16 holds these subnormals, so only flushing can change them.
        values[i] = static_cast<float>(
            i < values.size() / 2 ? 1 + random.unit(i)
                                  : static_cast<double>(1 + random.below(i, 7)) * 0x1p-129);
    }
    return values;
}

Result verify_probe(std::span<const float> given, std::span<const float> returned,
                    const std::string& who) {
    std::size_t shortened = 0;
    std::size_t flushed = 0;
    Result result{.verdict = Verdict::pass, .compared = given.size()};
    for (std::size_t i = 0; i < given.size(); ++i) {
        const double below = truncate_to(Dtype::tf32, given[i]);
        if (returned[i] == given[i]) {
            continue;
        }
        if (std::fpclassify(given[i]) == FP_SUBNORMAL && returned[i] == 0) {
            ++flushed;
        } else if (returned[i] == below ||
                   returned[i] == below + format_of(Dtype::tf32).spacing_at(below)) {
            ++shortened;
        } else {
            ++result.mismatches;
        }
    }
    // A mode of arithmetic changes nearly all the values that it could. A few are a fault.
    for (std::size_t* changed : {&shortened, &flushed}) {
        result.mismatches += *changed < given.size() / 4 ? std::exchange(*changed, 0) : 0;
    }
    if (result.mismatches > 0) {
        result.verdict = Verdict::fail;
        result.summary = fmt::format("{} gives {} in a product with the identity", who,
                                     count_of(result.mismatches, "wrong value"));
        result.findings.push_back({.evidence = "Neither TF32 nor flushing to zero explains them.",
                                   .advice = "gpudiag matmul looks for the cause"});
        return result;
    }
    result.summary = fmt::format("an fp32 product by {} is {}, and subnormals {}", who,
                                 shortened > 0 ? "only TF32" : "really fp32",
                                 flushed > 0 ? "become zero" : "survive");
    if (shortened > 0) {
        result.verdict = Verdict::warn;
        result.findings.push_back({.cause = Cause::reduced_precision,
                                   .suspect = Suspect::setup,
                                   .evidence = "A program that asks cuBLAS for fp32 here gets 3 "
                                               "decimal digits of each operand, and not 7.",
                                   .advice = "unset NVIDIA_TF32_OVERRIDE, unless that is meant"});
    }
    if (flushed > 0) {
        result.findings.push_back(
            {.cause = Cause::flush_to_zero,
             .evidence = "In such a product, numbers below 1.2e-38 count as zero.",
             .advice = "scale the values up, if such numbers matter"});
    }
    return result;
}

Result probe_arithmetic(Context& context) {
    using namespace matmul;
    const std::vector<float> values = probe_values(context.random());
    const Shape shape{.m = probe_side, .n = probe_side, .k = probe_side};
    Operands<float> operands{.shape = shape,
                             .a_values = HostArray<float>(values.size()),
                             .b_values = HostArray<float>(values.size())};
    for (std::size_t i = 0; i < values.size(); ++i) {
        operands.a_values[i] = values[i];
        operands.b_values[i] = i / probe_side == i % probe_side ? 1 : 0;
    }

    Device& device = context.device();
    const bool is_gpu = device.facts().is_gpu();
    const bool by_cublas = is_gpu && !device.lack_of(Library::cublas);
    const auto product =
        make_product<float>(device, shape, Dtype::fp32, by_cublas ? Impl::cublas : Impl::kernel);
    Observation<float> observed;
    product->load(operands);
    product->run(observed);
    const char* const ours = is_gpu ? "gpudiag's kernel" : "the CPU back end";
    Result result = verify_probe(values, observed.values.view(), by_cublas ? "cuBLAS" : ours);
    OutputHash hash;
    hash.add(context.pool(), observed.values.view());
    result.fingerprint = hash.fingerprint(false);
    return result;
}

}  // namespace gpudiag::info
