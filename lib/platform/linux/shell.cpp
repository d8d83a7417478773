#include "lib/platform/shell.hpp"

#include <cctype>

namespace gpudiag {

std::string shell_word(std::string_view text) {
    constexpr std::string_view plain = "_-+=.,:/@%";
    std::string word = text.empty() ? "''" : "";
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        if (c == '\n') {
            word += "'\n'";  // A backslash would only join the lines.
        } else if (byte >= 0x80 || std::isalnum(byte) != 0 ||
                   plain.find(c) != std::string_view::npos) {
            word += c;
        } else {
            word += {'\\', c};
        }
    }
    return word;
}

/// The shell expands ~ only at the start of a word, and before a slash.
std::string_view shell_home(bool starts_word, bool has_more) {
    return starts_word && has_more ? "~" : "$HOME";
}

std::string_view shell_user(const Identity& identity) {
    return identity.user_is_in_variable ? "$USER" : "$(whoami)";
}

std::string fold_paths(std::string text) { return text; }

}  // namespace gpudiag
