#include "lib/watch/words/writer.hpp"

namespace gpudiag::watch {
namespace {

constexpr const char* wait_stream_advice =
    "make the second stream wait for the first: second.wait_stream(first)";
constexpr const char* record_stream_advice =
    "call tensor.record_stream(stream) for the stream that uses it, or keep the tensor until that "
    "stream has been waited for";

/// Nothing for the cause's own advice, which is for CUDA's streams.
std::string advice_for(const facts::Unordered& pair) {
    const Launch* const launch = pair.launch_beside_operator();
    if (launch == nullptr) {
        return "";
    }
    const bool is_reused = pair.later.tensor && pair.later.tensor->use == trace::TensorUse::makes;
    return fmt::format("{}{}",
                       launch->event.stream == trace::legacy_stream
                           ? "launch the kernel in PyTorch's current stream, "
                             "at::cuda::getCurrentCUDAStream(), and "
                             "not in the default one. If you mean to use two streams, "
                           : "",
                       is_reused ? record_stream_advice : wait_stream_advice);
}

}  // namespace

Sentences Writer::operator()(const facts::Unordered& pair) const {
    const auto subject = [&](const facts::Operation& operation) {
        return operation.launch ? name(operation.launch) : name(operation.call);
    };
    const auto verb = [](const facts::Operation& operation) {
        if (!operation.launch && !operation.copy && !operation.tensor) {
            return operation.call.kind == trace::CallKind::release ? "frees" : "allocates";
        }
        return operation.writes ? "writes" : "reads";
    };
    const bool is_release = pair.later.call.kind == trace::CallKind::release;
    const bool is_tensor = pair.launch_beside_operator() != nullptr;
    const facts::Operation& placed = pair.later.tensor ? pair.earlier : pair.later;
    return {
        is_release ? "memory is freed while another stream may still use it"
                   : "two streams use the same memory, with no wait between them",
        fmt::format("{} {} {}. In another stream, {} {} it, and no event or wait puts that after "
                    "the first. {}",
                    capitalised(subject(pair.earlier)), verb(pair.earlier),
                    is_tensor ? "a tensor's memory" : name(pair.buffer), subject(pair.later),
                    verb(pair.later),
                    pair.certainty == facts::Certainty::certain
                        ? "So the result depends on their timing."
                        : "That is right only if they keep to different parts of it, or the "
                          "values do not matter."),
        advice_for(pair),
        placed.launch ? where(placed.launch, pair.buffer.id())
                      : where(placed.call, pair.buffer.id())};
}

Sentences Writer::operator()(const facts::UnorderedOperators& pair) const {
    using enum trace::TensorUse;
    const std::string first = capitalised(name(pair.earlier.call));
    const std::string second = name(pair.later.call);
    const char* const first_verb = pair.earlier.use == reads ? "reads" : "writes";
    const char* const second_verb = pair.later.use == reads ? "reads" : "writes";
    if (pair.is_later_on_host) {
        return {fmt::format("the CPU {} a tensor that is still being copied", second_verb),
                fmt::format("{} returns before its copy is done. Then {} {} that tensor on the "
                            "CPU, and nothing has waited for the copy.",
                            first, second, second_verb),
                "call torch.cuda.current_stream().synchronize() in between, or drop "
                "non_blocking=True",
                where(pair.later.call)};
    }
    if (pair.later.use == makes) {
        return {
            "a tensor's memory is used again while another stream may still need it",
            fmt::format("{} {} a tensor, which is then freed. In another stream, {} gets that "
                        "memory for its result, and nothing puts that after the first.",
                        first, first_verb,
                        pair.later.call.kind == trace::CallKind::release ? "any operator" : second),
            record_stream_advice, where(pair.earlier.call)};
    }
    return {"two streams use the same tensor, with no wait between them",
            fmt::format("{} {} a tensor. In another stream, {} {} it, and nothing puts that after "
                        "the first. {}",
                        first, first_verb, second, second_verb,
                        pair.may_be_harmless() ? "That is right only if the values do not matter."
                                               : "So the result depends on their timing."),
            wait_stream_advice, where(pair.later.call)};
}

Sentences Writer::operator()(const facts::EscapedCapture& kernel) const {
    return {
        "a kernel is left out of the CUDA graph that is being captured",
        fmt::format("{} goes to the default stream while its thread captures another. So it "
                    "runs once, at once, and not when the graph is launched.",
                    capitalised(name(kernel.launch))),
        "launch it in the captured stream, which in PyTorch is at::cuda::getCurrentCUDAStream(). "
        "Give a library that stream too, as with cublasSetStream",
        where(kernel.launch)};
}

Sentences Writer::operator()(const facts::AsyncDownload& download) const {
    return {
        "the host reads a download before it has arrived",
        fmt::format("{}{} returns before its bytes are on the host.", name(download.first->call),
                    download.has_other_sites ? ", like other downloads after it," : ""),
        "wait for the copy with cudaStreamSynchronize or an event before reading its values",
        where(download.first->call, download.first->from.buffer)};
}

}  // namespace gpudiag::watch
