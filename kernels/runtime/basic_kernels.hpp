#pragma once

#include "kernels/runtime/launch.hpp"
#include "lib/base/range.hpp"

namespace gpudiag::fat_binary {
const void* runtime_basic_kernels();
}

namespace gpudiag {

struct WordFill {
    std::uint32_t* words = nullptr;
    std::size_t count = 0;
    std::uint32_t value = 0;
};

inline void launch_fill(Stream stream, const WordFill& fill) {
    constexpr std::size_t threads = 256;
    constexpr std::size_t words_per_thread = 16;
    launch({"fill", stream, {ceil_div(fill.count, threads * words_per_thread), threads}},
           {fat_binary::runtime_basic_kernels(), "gpudiag_fill_words"}, fill);
}

inline void launch_nothing(Stream stream, LaunchShape shape) {
    launch_with_bytes({"an empty kernel", stream, shape},
                      {fat_binary::runtime_basic_kernels(), "gpudiag_nothing"}, {});
}

}  // namespace gpudiag
