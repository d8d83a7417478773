#pragma once

#include "lib/watch/buffer.hpp"
#include "lib/watch/issues.hpp"

namespace gpudiag::watch {

/// What the poison in a download means, by its pattern and by the launch that wrote the rest. Right
/// programs download padding too, which is only a remark. Nothing if there is no poison.
std::optional<Issue> judge_unwritten(const trace::Copied& download, const trace::Contents& contents,
                                     const Buffer& buffer, const Buffers& buffers,
                                     const Catalog& catalog);

}  // namespace gpudiag::watch
