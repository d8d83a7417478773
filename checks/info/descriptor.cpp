#include "checks/info/descriptor.hpp"

#include "checks/info/arithmetic.hpp"
#include "checks/info/card.hpp"
#include "lib/harness/context.hpp"

namespace gpudiag::info {
namespace {

std::string title(const Params& /*params*/) { return "on the card and its arithmetic"; }

std::vector<Case> cases(const Params& params) {
    return {{.name = "info",
             .params = params,
             .libraries = {Library::cublas, Library::cusolver},
             .users_arithmetic = true}};
}

Footprint footprint(const Params& /*params*/, std::size_t /*threads*/) {
    return {.host_bytes = 8e6, .device_bytes = 4e6};
}

/// NVML may still know the cards that CUDA cannot use.
Result without_cuda(Context& context, const Problem& problem) {
    Result result = result_of(problem);
    context.stages().in_driver("asking NVML", [&] {
        for (const auto& card : open_all_telemetry()) {
            add_card(*card, nullptr, result);
        }
    });
    return result;
}

Result run(Context& context) {
    const OpenDevice* device = nullptr;
    try {
        device = &context.opened();
    } catch (const Error& error) {
        return without_cuda(context, error.problem());
    }
    if (!device->backend->facts().is_gpu()) {
        return probe_arithmetic(context);
    }
    // The libraries first, so that the card is asked about its link right after the probe's copies.
    std::vector<Finding> about_libraries;
    for (const Library library : {Library::cublas, Library::cusolver}) {
        if (const auto missing = context.device().lack_of(library)) {
            about_libraries.push_back(result_of(*missing).findings.front());
        }
    }
    if (const auto version = device->libraries->older_than_card()) {
        about_libraries.push_back({.cause = Cause::no_kernel_image,
                                   .evidence = "cuBLAS " + *version +
                                               " is older than this card, so it compiles each "
                                               "kernel at its first use, which can take minutes.",
                                   .advice = "install the libraries of a newer CUDA"});
    }
    Result result = probe_arithmetic(context);
    context.stages().in_driver("asking NVML",
                               [&] { add_card(*device->telemetry, device, result); });
    std::ranges::copy(about_libraries, std::back_inserter(result.findings));
    return result;
}

}  // namespace

const Descriptor& descriptor() {
    static const Descriptor info{
        .name = "info",
        .question = "What is installed, and why can't CUDA start?",
        .group = Group::reports,
        .examples = {"gpudiag info", "gpudiag info --json | jq .environment"},
        .default_device = "all",
        .report = Arguments{},
        .quick = Arguments{},
        .title = title,
        .cases = cases,
        .footprint = footprint,
        .run = run,
    };
    return info;
}

}  // namespace gpudiag::info
