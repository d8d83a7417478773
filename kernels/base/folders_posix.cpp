#include <glob.h>

#include <memory>
#include <string>

#include "kernels/base/folders.hpp"

namespace gpudiag {

std::vector<std::filesystem::path> matches_of(const std::filesystem::path& root,
                                              const std::filesystem::path& pattern) {
    std::string literal;
    for (const char c : root.string()) {
        literal.append(c == '/' ? "" : "\\").push_back(c);
    }
    glob_t found{};
    const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
    glob((literal / pattern).c_str(), 0, nullptr, &found);
    return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

}  // namespace gpudiag
