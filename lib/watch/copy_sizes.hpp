#pragma once

#include "lib/watch/buffer.hpp"
#include "lib/watch/issues.hpp"

/// Copies and memsets whose size is a known slip. Right programs copy parts of buffers too, so the
/// size alone is never enough.
namespace gpudiag::watch {

/// For a buffer of which the rest is known to have been needed. Nothing if no slip gives that size.
std::optional<Issue> short_fill(const Buffer& buffer, const Catalog& catalog);

/// At a buffer's first launch: the kernel is meant for all of it, and only its start is set.
std::optional<Issue> short_fill_before(const trace::Launched& launch, const Use& use,
                                       const Catalog& catalog);

/// At a buffer's end: a kernel wrote all of it, and only its start came back.
std::optional<Issue> short_download(const Buffer& buffer, const Catalog& catalog);

/// A copy that does not fit the buffer at one of its ends.
std::optional<Issue> oversized_copy(const trace::Copied& copy, const Buffers& buffers,
                                    const Catalog& catalog);

}  // namespace gpudiag::watch
