#pragma once

#include "lib/watch/buffer.hpp"
#include "lib/watch/issues.hpp"

/// Where NaN, infinities and values made from poison first appear. They are followed from buffer to
/// buffer, and matter only if they reach the host.
namespace gpudiag::watch {

struct Origin {
    enum class Kind : std::uint8_t {
        upload,        ///< The program sent them itself.
        arithmetic,    ///< A kernel made them from finite values.
        unset_or_nan,  ///< A lone NaN, which adding to poison and 0/0 would both give.
        unset_memory,
    };
    Kind kind = Kind::arithmetic;
    LaunchPtr launch;
    /// As it was at that launch: the unset buffer, or else the one in which they appeared.
    Buffer buffer;
    std::size_t parameter = 0;
    bool is_input = false;      ///< The launch only read that buffer.
    bool is_after_gap = false;  ///< Launches before it were not scanned.
};

/// NaN and infinities, in the buffer's type if that is known.
std::uint64_t non_finite_in(const trace::Statistics& statistics, std::uint64_t bytes,
                            const ElementType& element);

/// Gives an origin to each buffer that the launch left such values in.
void trace_origins(const LaunchPtr& launch, std::span<const Use> uses);

/// What such values in a download mean, if it has any.
std::optional<Issue> judge_values(const trace::Copied& download,
                                  const trace::Statistics& statistics, const Buffer* buffer,
                                  const Catalog& catalog);

/// What to say of a buffer that a launch read before anything had set it.
Issue unset_memory(const Origin& origin, const Catalog& catalog);

}  // namespace gpudiag::watch
