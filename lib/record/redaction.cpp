#include "lib/record/redaction.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "lib/base/text.hpp"

namespace gpudiag {
namespace {

bool continues_name(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-';
}

bool ends_name(const std::string& text, std::size_t at) {
    return at == text.size() || !continues_name(text[at]);
}

/// The shell expands ~ only at the start of a word, and before a slash.
void replace_home(std::string& text, const std::string& home) {
    for (auto at = text.find(home); at != std::string::npos; at = text.find(home, at + 1)) {
        const std::size_t end = at + home.size();
        const char before = at == 0 ? ' ' : text[at - 1];
        if (!continues_name(before) && before != '.' && ends_name(text, end)) {
            text.replace(at, home.size(), before == ' ' && text[end] == '/' ? "~" : "$HOME");
        }
    }
}

void replace_folder(std::string& text, const std::string& name, std::string_view by) {
    const std::string part = "/" + name;
    for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) {
        if (ends_name(text, at + part.size())) {
            text.replace(at + 1, name.size(), by);
        }
    }
}

void shorten_uuids(std::string& text, std::string_view prefix) {
    constexpr std::size_t kept = 8;
    constexpr const char* digits = "0123456789abcdefABCDEF-";
    for (auto at = text.find(prefix); at != std::string::npos; at = text.find(prefix, at + 1)) {
        const std::size_t begin = at + prefix.size();
        const std::size_t end = std::min(text.find_first_not_of(digits, begin), text.size());
        if (end > begin + kept) {
            text.erase(begin + kept, end - begin - kept);
        }
    }
}

}  // namespace

std::string redact(std::string text, const Identity& identity) {
    const std::string home = identity.home.substr(0, identity.home.find_last_not_of('/') + 1);
    // A command has them with the shell's escapes, and other text has them without.
    if (!home.empty()) {
        replace_home(text, shell_word(home));
        replace_home(text, home);
    }
    if (!identity.user.empty()) {
        const char* const by = identity.user_is_in_variable ? "$USER" : "$(whoami)";
        replace_folder(text, shell_word(identity.user), by);
        replace_folder(text, identity.user, by);
    }
    shorten_uuids(text, "GPU-");
    shorten_uuids(text, "MIG-");
    return text;
}

}  // namespace gpudiag
