#include "lib/watch/failure_reasons.hpp"

#include <fmt/format.h>

#include "lib/base/text.hpp"
#include "lib/watch/copy_sizes.hpp"

namespace gpudiag::watch {
namespace {

using trace::Extents;
using trace::Space;

// The statuses that are told apart. The driver and the runtime number them alike.
constexpr int out_of_memory = 2;
constexpr int driver_too_old = 35;
constexpr int invalid_device_function = 98;
constexpr int no_device = 100;
constexpr int invalid_device = 101;
constexpr int no_kernel_image = 209;
constexpr int uncorrectable_ecc = 214;
constexpr int unsupported_ptx = 222;
constexpr int illegal_address = 700;
constexpr int launch_timeout = 702;
constexpr int failed_assertion = 710;
constexpr int misaligned_address = 716;
constexpr int ended_by_mps = 810;

struct Reason {
    std::string evidence;
    std::string advice;
};

/// As many threads along each axis, in blocks that every kernel can have.
std::string smaller_blocks(const trace::Launched& launch) {
    const bool is_linear = launch.block[1] == 1 && launch.block[2] == 1;
    Extents block = launch.block[2] == 1 ? Extents{16, 16, 1} : Extents{8, 8, 4};
    block = is_linear ? Extents{256, 1, 1} : block;
    Extents grid{};
    for (std::size_t axis = 0; axis < grid.size(); ++axis) {
        grid.at(axis) = static_cast<std::uint32_t>(std::min<std::uint64_t>(
            INT32_MAX,
            ceil_div(std::uint64_t{launch.grid.at(axis)} * launch.block.at(axis), block.at(axis))));
    }
    return "launch it as " + configuration_text(grid, block) +
           ", and take its index from blockIdx and threadIdx";
}

Reason why_rejected(const trace::Failed& failure, const Surroundings& around) {
    constexpr std::uint32_t most_in_any_block = 1024;
    constexpr std::uint32_t most_in_y_and_z = 65535;
    constexpr std::uint32_t deepest_block = 64;
    constexpr std::uint32_t usual_shared_bytes = 48 << 10;
    const trace::Launched& launch = failure.launch;
    const std::uint64_t threads = trace::product_of(launch.block);
    if (threads == 0 || trace::product_of(launch.grid) == 0) {
        return {"It has no threads, as when n / threads rounds down to 0.",
                "round the grid up, blocks = (n + threads - 1) / threads, and launch nothing if n "
                "is 0"};
    }
    if (threads > most_in_any_block || launch.block[2] > deepest_block) {
        return {fmt::format("A block has {}, and the most is 1,024, with 64 along z.",
                            count_of(threads, "thread")),
                smaller_blocks(launch)};
    }
    if (failure.most_threads != 0 && threads > failure.most_threads) {
        return {fmt::format("Its registers or its __launch_bounds__ allow only {} in a block.",
                            count_of(failure.most_threads, "thread")),
                failure.most_threads >= 256
                    ? smaller_blocks(launch)
                    : fmt::format("use at most {} in a block",
                                  count_of(failure.most_threads, "thread"))};
    }
    if (launch.grid[1] > most_in_y_and_z || launch.grid[2] > most_in_y_and_z ||
        launch.grid[0] > INT32_MAX) {
        return {"A grid can have 2,147,483,647 blocks along x, but only 65,535 along y and z.",
                "put the long axis in x, or let each block loop over several rows"};
    }
    const std::uint32_t most_shared =
        failure.most_shared_bytes != 0 ? failure.most_shared_bytes : usual_shared_bytes;
    if (launch.shared_bytes > most_shared) {
        return {fmt::format("It asks for {} of shared memory, and may have {}.",
                            count_of(launch.shared_bytes, "byte"), with_commas(most_shared)),
                launch.shared_bytes <= around.device.most_shared_bytes
                    ? fmt::format("first call cudaFuncSetAttribute(kernel, "
                                  "cudaFuncAttributeMaxDynamicSharedMemorySize, {})",
                                  launch.shared_bytes)
                    : fmt::format("use smaller tiles: no block on this card can have more than {}",
                                  count_of(around.device.most_shared_bytes, "byte"))};
    }
    return {"",
            "check the launch's stream, attributes and arguments, and call cudaGetLastError() "
            "after it"};
}

Issue failed_launch(const trace::Failed& failure, const Surroundings& around) {
    const trace::Launched& launch = failure.launch;
    const Catalog& catalog = *around.catalog;
    const std::string kernel = launch.kernel != 0
                                   ? catalog.describe_launch(launch.kernel, failure.call.place)
                                   : "a kernel" + catalog.where(failure.call.place);
    if (failure.status == no_kernel_image || failure.status == invalid_device_function ||
        failure.status == unsupported_ptx) {
        const int card = around.device.compute_capability;
        return {
            .summary = "the program has no code for this GPU",
            .finding = {.cause = Cause::no_kernel_image,
                        .evidence = fmt::format("The launch of {} failed with {}, so it never ran.",
                                                kernel, status_text(failure, catalog)),
                        .advice = card != 0 ? fmt::format("compile with -arch=sm_{}, or install a "
                                                          "build of the library that has it",
                                                          card)
                                            : "compile with -arch=native"}};
    }
    const bool has_shape = launch.block != Extents{} || launch.grid != Extents{};
    const Reason reason = has_shape ? why_rejected(failure, around)
                                    : Reason{"", "check the status of every call before it"};
    return {.summary = "a kernel launch was rejected",
            .finding = {.cause = Cause::launch_rejected,
                        .evidence = fmt::format(
                            "{} never ran: CUDA refused {} with {}.{}", capitalised(kernel),
                            has_shape ? configuration_text(launch.grid, launch.block) : "it",
                            status_text(failure, catalog),
                            reason.evidence.empty() ? "" : " " + reason.evidence),
                        .advice = reason.advice}};
}

Issue failed_copy(const trace::Failed& failure, const Surroundings& around) {
    trace::Copied copy = failure.copy;
    copy.call = failure.call;
    const std::string failed = fmt::format("It failed with {}, and copied nothing.",
                                           status_text(failure, *around.catalog));
    if (std::optional<Issue> issue = oversized_copy(copy, *around.buffers, *around.catalog)) {
        issue->finding.evidence += " " + failed;
        return *std::move(issue);
    }
    const bool says_upload = copy.stated == trace::Direction::upload;
    Issue issue{.summary = "a copy failed",
                .finding = {.cause = Cause::cuda_error,
                            .suspect = Suspect::program,
                            .advice = "check its pointers, its size and its pitch"}};
    std::string reason;
    if (copy.stated != trace::Direction::unstated &&
        (says_upload ? copy.is_download() : copy.is_upload())) {
        issue.summary = "a copy has its direction swapped";
        reason = says_upload ? "says host to device, but its source is on the GPU and its "
                               "destination on the host"
                             : "says device to host, but its source is on the host and its "
                               "destination on the GPU";
        issue.finding.advice =
            "the order is cudaMemcpy(destination, source, bytes, direction): swap the two "
            "pointers, or the direction";
    } else if (lacks_device_pointer(copy)) {
        reason =
            "needs memory on the GPU, and was given a pointer that is null, freed or the host's";
        issue.finding.advice =
            "pass the pointer that cudaMalloc set (not its address), and check that cudaMalloc "
            "succeeded";
    } else {
        reason = "was refused";
    }
    issue.finding.evidence =
        fmt::format("{} {}. {}", around.catalog->describe(failure.call), reason, failed);
    return issue;
}

Issue failed_allocation(const trace::Failed& failure, const Catalog& catalog) {
    const auto bytes = static_cast<double>(failure.bytes);
    const bool is_negative = failure.bytes >> 60U != 0;
    return {
        .summary = "an allocation failed",
        .finding = {
            .cause = Cause::out_of_memory,
            .suspect = Suspect::program,
            .evidence =
                failure.bytes == 0
                    ? catalog.describe(failure.call) + " found too little free memory."
                    : fmt::format(
                          "{} asked for {}, with {} free.{}", catalog.describe(failure.call),
                          bytes_text(bytes), bytes_text(static_cast<double>(failure.free_bytes)),
                          is_negative
                              ? " That is a negative number, as when a product of ints overflows."
                              : ""),
            .advice = is_negative
                          ? "compute the size in size_t: size_t(rows) * columns * sizeof(*pointer)"
                          : "check the status of each allocation, and use less memory or work in "
                            "pieces"}};
}

Issue other_failure(const trace::Failed& failure, const Catalog& catalog) {
    Issue issue{
        .summary = "a CUDA call failed",
        .finding = {.cause = Cause::cuda_error,
                    .suspect = Suspect::program,
                    .evidence = fmt::format("{} failed with {}.", catalog.describe(failure.call),
                                            status_text(failure, catalog)),
                    .advice = "check that call's arguments, and the status of every call"}};
    if (failure.kind == trace::CallKind::release) {
        issue.finding.advice =
            "free each pointer once, as cudaMalloc gave it; host memory is freed in its own way";
    } else if (failure.status == invalid_device || failure.status == no_device) {
        issue.finding = {.cause = Cause::no_device, .evidence = issue.finding.evidence};
    } else if (failure.status == driver_too_old) {
        issue.finding = {.cause = Cause::driver_too_old,
                         .evidence = issue.finding.evidence,
                         .advice = "update the driver, or build the program with an older CUDA"};
    } else if (failure.status == no_kernel_image || failure.status == unsupported_ptx) {
        issue.finding = {.cause = Cause::no_kernel_image,
                         .evidence = issue.finding.evidence,
                         .advice = "compile with -arch=native"};
    }
    return issue;
}

/// What the arguments of the suspects say about an illegal address.
Reason why_illegal(const std::vector<LaunchPtr>& suspects, const Surroundings& around) {
    for (const LaunchPtr& launch : suspects) {
        if (const auto stray = stray_pointer(*launch, *around.catalog)) {
            return {fmt::format(" Argument {} of {} is {}.", stray->parameter + 1,
                                around.catalog->signature(launch->kernel).name,
                                stray->target == trace::Target::null
                                    ? "a null pointer"
                                    : "no memory that CUDA knows: it is the host's, or was freed"),
                    "give the kernel the pointer from cudaMalloc, and copy the data there first"};
        }
    }
    const bool has_poison = std::ranges::any_of(suspects, [&](const LaunchPtr& launch) {
        return std::ranges::any_of(launch->pointers, [&](const trace::Pointer& pointer) {
            const BufferPtr buffer = around.buffers->find(pointer.buffer);
            return buffer && buffer->allocation.is_poisoned &&
                   buffer->filled_bytes < buffer->bytes() && buffer->element.scalar != Dtype::fp32;
        });
    });
    return {has_poison ? " If it does not happen with --no-poison, an index comes from memory that "
                         "nothing set."
                       : "",
            std::string(info_of(Cause::out_of_bounds).advice)};
}

}  // namespace

std::string status_text(const trace::Failed& failure, const Catalog& catalog) {
    const std::string text = catalog.text(failure.status_text);
    return fmt::format("error {}{}", failure.status, text.empty() ? "" : " (" + text + ")");
}

bool lacks_device_pointer(const trace::Copied& copy) {
    return copy.bytes() > 0 &&
           (copy.stated == trace::Direction::download
                ? copy.from.space != Space::device
                : copy.to.space != Space::device && copy.from.space != Space::device);
}

std::optional<trace::Pointer> stray_pointer(const trace::Launched& launch, const Catalog& catalog) {
    // An optional argument is null in right programs too, so the others come first.
    for (const trace::Target target : {trace::Target::unknown, trace::Target::null}) {
        for (const trace::Pointer& pointer : launch.pointers) {
            if (pointer.target == target &&
                catalog.signature(launch.kernel).parameter(pointer.parameter).is_pointer) {
                return pointer;
            }
        }
    }
    return std::nullopt;
}

Issue explain_failure(const trace::Failed& failure, const Surroundings& around) {
    Issue issue;
    if (failure.status == out_of_memory) {
        issue = failed_allocation(failure, *around.catalog);
    } else if (failure.kind == trace::CallKind::launch) {
        issue = failed_launch(failure, around);
    } else if (failure.kind == trace::CallKind::copy) {
        issue = failed_copy(failure, around);
    } else {
        issue = other_failure(failure, *around.catalog);
    }
    if (failure.reason != 0) {
        issue.finding.evidence +=
            fmt::format(" The driver says: \"{}\".", around.catalog->text(failure.reason));
    }
    return issue;
}

Issue explain_sticky_error(const trace::Failed& failure, const std::vector<LaunchPtr>& suspects,
                           const Surroundings& around) {
    const Catalog& catalog = *around.catalog;
    Issue issue{
        .summary = "a kernel was stopped by an error",
        .finding = {
            .cause = Cause::cuda_error,
            .suspect = Suspect::unknown,
            .evidence = fmt::format(
                "{} ended with {}. {} was the first call to say so, and all later ones fail too.",
                capitalised(suspects.empty() ? "work on the GPU"
                                             : describe_suspects(suspects, catalog)),
                status_text(failure, catalog), catalog.describe(failure.call)),
            .advice = "run the program under compute-sanitizer, which names the line; if that "
                      "finds nothing, run gpudiag report"}};
    Finding& finding = issue.finding;
    if (failure.status == illegal_address) {
        const Reason reason = why_illegal(suspects, around);
        issue.summary = "a kernel used an illegal address";
        finding = {.cause = Cause::out_of_bounds,
                   .evidence = finding.evidence + reason.evidence,
                   .advice = reason.advice};
    } else if (failure.status == launch_timeout) {
        issue.summary = "the display watchdog stopped a kernel";
        finding = {.cause = Cause::watchdog,
                   .evidence = finding.evidence,
                   .advice =
                       "cut the work into launches of under a second each, or use a GPU without a "
                       "display"};
    } else if (failure.status == misaligned_address) {
        finding.suspect = Suspect::program;
        finding.advice =
            "look for a pointer that is cast to a wider type, such as float4, at an offset that is "
            "no multiple of its size";
    } else if (failure.status == failed_assertion) {
        finding.suspect = Suspect::program;
        finding.advice =
            "read the assertion's message in the program's output; in PyTorch it is usually an "
            "index or a label out of range";
    } else if (failure.status == uncorrectable_ecc) {
        finding = {.cause = Cause::ecc_errors, .evidence = finding.evidence};
    } else if (failure.status == ended_by_mps) {
        issue = {Verdict::error,
                 "the MPS server ended the program's work",
                 {.cause = Cause::interrupted, .evidence = finding.evidence}};
    }
    if (suspects.size() > 1) {
        issue.finding.evidence += " With CUDA_LAUNCH_BLOCKING=1 set, the kernel is named for sure.";
    }
    return issue;
}

}  // namespace gpudiag::watch
