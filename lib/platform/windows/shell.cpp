#include "lib/platform/shell.hpp"

#include <cctype>

namespace gpudiag {

/// Backslashes are plain, but before a quotation mark, where the program's start-up halves them.
std::string shell_word(std::string_view text) {
    if (!text.empty() && text.find_first_of(" \t\n\"'`&|<>^(){};$#") == std::string_view::npos) {
        return std::string(text);
    }
    std::string word = "\"";
    std::size_t backslashes = 0;
    for (const char c : text) {
        word.append(c == '"' ? backslashes + 1 : 0, '\\').push_back(c);
        backslashes = c == '\\' ? backslashes + 1 : 0;
    }
    return word.append(backslashes, '\\') + '"';
}

std::string_view shell_home(bool /*starts_word*/, bool /*has_more*/) { return "%USERPROFILE%"; }

std::string_view shell_user(const Identity& /*identity*/) { return "%USERNAME%"; }

std::string fold_paths(std::string text) {
    for (char& c : text) {
        c = c == '\\' ? '/' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    }
    return text;
}

}  // namespace gpudiag
