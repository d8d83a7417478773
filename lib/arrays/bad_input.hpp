#pragma once

#include <string>

#include "lib/arrays/file_store.hpp"
#include "lib/base/error.hpp"

namespace gpudiag {

inline std::string shown_name(const std::string& path) {
    return path == standard_input ? "standard input" : path;
}

/// `reason` is a sentence without its full stop. `line` counts from 1, and is 0 for none.
[[noreturn]] inline void refuse_file(const std::string& path, const std::string& reason,
                                     std::string advice, std::size_t line = 0) {
    const std::string place = shown_name(path) + (line > 0 ? ", line " + std::to_string(line) : "");
    throw Error({.cause = Cause::bad_input,
                 .summary = shown_name(path) + " cannot be used",
                 .evidence = place + ": " + reason + ".",
                 .advice = std::move(advice)});
}

}  // namespace gpudiag
