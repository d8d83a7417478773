#pragma once

#include <array>
#include <cstdint>

#include "lib/base/names.hpp"

/// A beginner's program that checks nothing, with one mistake or none. `selftest` has `run` watch
/// it.
namespace gpudiag::mistakes {

/// Each is named for the cause that it must get.
enum class Mistake : std::uint8_t {
    none,
    launch_rejected,
    tail_unwritten,
    short_copy,
    out_of_bounds,
    unset_memory,
    never_downloaded,
    non_finite,
    race
};
inline constexpr auto mistake_names =
    name_list("none", "launch-rejected", "tail-unwritten", "short-copy", "out-of-bounds",
              "unset-memory", "never-downloaded", "non-finite", "race");
constexpr Names names_of(Mistake /*tag*/) { return mistake_names; }

/// The first argument of such a process, before the mistake and the GPU's index. It is no part of
/// the interface.
inline constexpr std::string_view program_argument = "--mistaken-program";

/// Only in a build with CUDA. The overrun is made only into a guard zone that `run` has added.
void run_program(Mistake mistake, int device);

}  // namespace gpudiag::mistakes
