#include "lib/platform/files.hpp"

#include <glob.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <string>
#include <system_error>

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

bool may_read_and_write(const std::filesystem::path& path) {
    return access(path.c_str(), R_OK | W_OK) == 0;
}

bool is_standard_input(const std::filesystem::path& path) {
    struct stat input{};
    struct stat named{};
    return fstat(STDIN_FILENO, &input) == 0 && stat(path.c_str(), &named) == 0 &&
           input.st_dev == named.st_dev && input.st_ino == named.st_ino;
}

std::optional<Bytes> map_file(std::FILE* file) {
    struct stat status{};
    if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
        return std::nullopt;
    }
    const auto size = static_cast<std::size_t>(status.st_size);
    void* const memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
    if (memory == MAP_FAILED) {
        throw std::system_error(errno, std::generic_category());
    }
    return Bytes{
        .view = {static_cast<const char*>(memory), size},
        .owner = std::shared_ptr<void>(memory, [size](void* mapped) { munmap(mapped, size); })};
}

}  // namespace gpudiag
