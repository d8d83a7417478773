#include "checks/core/redaction.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>

namespace gpudiag {
namespace {

bool continues_name(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-';
}

/// Replaces `path` wherever it ends at the end of a file's or folder's name.
void replace_path(std::string& text, const std::string& path, std::string_view by, bool at_start) {
    for (auto at = text.find(path); at != std::string::npos; at = text.find(path, at + 1)) {
        const std::size_t end = at + path.size();
        const bool starts = !at_start || at == 0 || !continues_name(text[at - 1]);
        if (starts && (end == text.size() || !continues_name(text[end]))) {
            text.replace(at, path.size(), by);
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
    if (!home.empty()) {
        replace_path(text, home, "~", true);
    }
    if (!identity.user.empty()) {
        replace_path(text, "/" + identity.user, "/USER", false);
    }
    shorten_uuids(text, "GPU-");
    shorten_uuids(text, "MIG-");
    return text;
}

}  // namespace gpudiag
