#pragma once

#include <string>
#include <string_view>

#include "lib/platform/system.hpp"

/// How a command is written for this system's shell: sh, or cmd.
namespace gpudiag {

/// The text as one word of a POSIX shell command. It has backslashes and no quotes around it, so
/// that ~ or a variable can take the place of a part.
std::string shell_word(std::string_view text);

/// What stands for the home folder, which has something after it or not, at the start of a word or
/// inside one; and for the user's name.
std::string_view shell_home(bool starts_word, bool has_more);
std::string_view shell_user(const Identity& identity);

/// Text of the same length, in which two ways to write a path are the same.
std::string fold_paths(std::string text);

}  // namespace gpudiag
