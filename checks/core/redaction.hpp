#pragma once

#include <string>

namespace gpudiag {

/// What would tell a reader who ran the program.
struct Identity {
    std::string user;
    std::string home;
};

/// The text with ~ for the home folder, USER for the user's name as part of a path, and every
/// GPU's UUID cut to 8 digits. The name is left alone elsewhere, where "root" is just a word.
std::string redact(std::string text, const Identity& identity);

}  // namespace gpudiag
