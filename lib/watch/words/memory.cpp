#include "lib/watch/words/writer.hpp"

namespace gpudiag::watch {
namespace {

constexpr const char* clear_it_first =
    "set it before the launch, as with cudaMemset(pointer, 0, bytes): cudaMalloc does not clear "
    "memory";

std::string meaning_of(const facts::ShortCopy& copy) {
    switch (copy.mistake) {
        case facts::SizeMistake::element_count:
            return fmt::format(
                "That is the number of its elements, which have {} bytes each: the call was given "
                "elements where it needs bytes.",
                copy.buffer.bytes() / copy.part.bytes);
        case facts::SizeMistake::narrower_type:
            return "That is half of it, as sizeof(float) gives for an array of doubles.";
        default:
            return "That is the size of a pointer: sizeof was applied to the pointer, and not to "
                   "the "
                   "array.";
    }
}

}  // namespace

Sentences Writer::operator()(const facts::OversizedCopy& copy) const {
    const std::uint64_t ratio =
        copy.reach % copy.buffer.bytes() == 0 ? copy.reach / copy.buffer.bytes() : 0;
    return {"a copy is larger than its buffer",
            fmt::format(
                "{} needs {} of {}.{} Without gpudiag's guard zone, it fails and copies nothing.",
                name(copy.call), count_of(copy.reach, "byte"), name(copy.buffer),
                is_usual_element_size(ratio)
                    ? fmt::format(" That is {} times its size, as if the allocation was "
                                  "given elements where it needs bytes.",
                                  ratio)
                    : ""),
            "give the allocation and the copy the same size, n * sizeof(*pointer)",
            where(copy.call, copy.buffer.id())};
}

Sentences Writer::operator()(const facts::GuardWritten& guard) const {
    const auto& [buffer, bytes, is_before_start, launch, last_writer] = guard;
    const std::uint64_t extra = ceil_div(bytes, buffer.element_bytes());
    const char* const side = is_before_start ? "before the start" : "past the end";
    const char* reach = extra > 1 ? "up to " : "";
    reach = !is_before_start && bytes + 4 > buffer.allocation.guard_bytes ? "at least " : reach;
    Sentences said{
        fmt::format("a kernel writes {} of a buffer", side),
        fmt::format("{} wrote {}{} {} of {}.", launch ? capitalised(name(launch)) : "A kernel",
                    reach, count_of(extra, "value"), side, name(buffer)),
        "", where(launch, buffer.id())};
    if (!launch && last_writer) {
        said.evidence += " The last to write to it before was " + name(last_writer) + ".";
    }
    if (is_before_start) {
        said.advice = "look for a write to [i - 1] where i is 0, or for a negative index";
    } else if (launch && launch->matches_arguments(buffer.bytes()) &&
               !launch->matches_arguments(buffer.elements())) {
        said.evidence += " The kernel is given its size in bytes as a number of elements.";
        said.advice = "allocate n * sizeof(*pointer) bytes, and give the kernel n";
    } else if (launch && launch->threads() == buffer.elements() + extra) {
        said.evidence += fmt::format(" It has {} for {}.", count_of(launch->threads(), "thread"),
                                     count_of(buffer.elements(), "value"));
        said.advice = "guard the kernel with if (i < n)";
    } else if (extra == 1) {
        said.advice = "look for i <= n where i < n is meant, or for a write to [i + 1]";
    }
    return said;
}

Sentences Writer::operator()(const facts::TensorOverrun& overrun) const {
    return {"a kernel writes past the end of a tensor",
            fmt::format("{} wrote at least {} past the end of its argument {}, a tensor of {}. "
                        "What lies further on belongs to other tensors.",
                        capitalised(name(overrun.launch)), count_of(overrun.bytes, "byte"),
                        overrun.parameter + 1, count_of(overrun.tensor_bytes, "byte")),
            "guard the store with if (i < n), or give it a mask in Triton", where(overrun.launch)};
}

Sentences Writer::operator()(const facts::ShortCopy& copy) const {
    const trace::Copied& last = *copy.part.last;
    const std::string whole = count_of(copy.buffer.bytes(), "byte");
    std::string use;
    if (copy.launch) {
        use = last.is_download() ? " All of it is the work of " + name(copy.launch) + "."
                                 : " It then goes to " + name(copy.launch) + ".";
    }
    return {fmt::format("{} covers only {} of {}",
                        last.from.space == trace::Space::none ? "a memset" : "a copy",
                        with_commas(copy.part.bytes), whole),
            fmt::format("{} {} only {} of {}. {}{}", name(last.call),
                        last.is_download() ? "fetches" : "sets", count_of(copy.part.bytes, "byte"),
                        name(copy.buffer), meaning_of(copy), use),
            fmt::format("give it n * sizeof(*pointer), which is {} here", whole),
            where(last.call, copy.buffer.id())};
}

Sentences Writer::operator()(const facts::UnsetRead& read) const {
    const Origin& origin = read.origin;
    Sentences said{read.has_come_back ? "a result depends on memory that nothing had set"
                                      : "a kernel is given an input that nothing had set",
                   "",
                   origin.is_input
                       ? "copy the input to the GPU before the launch, with cudaMemcpyHostToDevice"
                       : clear_it_first,
                   where(origin.launch, origin.buffer.id())};
    if (origin.is_after_gap) {
        said.evidence = fmt::format(
            "Values that were computed from gpudiag's poison came back. They were first seen in "
            "{}, "
            "after {}.",
            name(origin.buffer), name(origin.launch));
        return said;
    }
    std::string condition = "nothing had set";
    if (!origin.filled.is_empty()) {
        condition = "had been set only in part";
        said.advice = "check the sizes and offsets of the copies into that buffer";
    } else if (origin.earlier_writer && !origin.was_wholly_unset) {
        condition = name(origin.earlier_writer) + " had written only in part";
        said.advice = "make that kernel write all of it: round its grid up, and check its bounds";
    }
    said.evidence = fmt::format(
        "{} {} its argument {}, {}, which {}. {}", capitalised(name(origin.launch)),
        origin.is_input ? "takes as an input" : "adds to or updates", origin.parameter + 1,
        name(origin.buffer), condition,
        origin.kind == Origin::Kind::unset_or_nan
            ? "It came back as NaN. If it still does with --no-poison, the kernel's own arithmetic "
              "makes that."
            : "Without gpudiag's poison, new memory often happens to be 0, which hides this.");
    return said;
}

Sentences Writer::operator()(const facts::NonFinite& values) const {
    const std::string summary =
        "a download has NaN or infinity in " + count_of(values.count, "value");
    const std::string fetch = capitalised(name(values.download->call)) + " brought them back.";
    const Origin* const origin = values.origin.get();
    // A scan of a buffer that holds many tensors would blame the wrong kernel.
    if (symbols_->is_pytorch()) {
        return {summary,
                fetch +
                    " No operator that was watched made them. A plain run watches samples of the "
                    "operators, and --thorough all of them.",
                "if --thorough names no operator, look in your data, your own kernels and any "
                "compiled code",
                where(values.download->call)};
    }
    if (origin == nullptr || origin->is_after_gap) {
        return {summary,
                fetch +
                    " Not every launch before it was scanned, so the kernel that made them is not "
                    "known.",
                "run it on a smaller input, so that every launch is scanned; --thorough scans more "
                "than a plain run",
                where(values.download->call, values.download->from.buffer)};
    }
    return {
        summary,
        fmt::format("{} They first appear after {}, in {}.{}", fetch, name(origin->launch),
                    name(origin->buffer),
                    origin->buffer.is_suballocated
                        ? " That buffer holds many arrays, so it may be another array's."
                        : ""),
        "look in that kernel for 0/0, an overflow, or the root or logarithm of a negative number",
        where(origin->launch, origin->buffer.id())};
}

Sentences Writer::operator()(const facts::NeverDownloaded& result) const {
    return {"kernels ran, and no result came back",
            fmt::format("{} wrote {}, and nothing was ever copied back to the host. {}",
                        capitalised(name(result.writer)), name(result.buffer),
                        result.upload_after
                            ? name(result.upload_after->call) +
                                  " then copies to that buffer, where a copy from it may be meant."
                            : "That is right if the program only measures time."),
            "", where(result.writer, result.buffer.id())};
}

}  // namespace gpudiag::watch
