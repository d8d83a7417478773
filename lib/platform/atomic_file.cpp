#include "lib/platform/atomic_file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <random>
#include <system_error>

#include "lib/base/error.hpp"

namespace gpudiag {
namespace {

namespace fs = std::filesystem;

void write_directly(const fs::path& path, const std::function<void(std::ostream&)>& write) {
    errno = 0;
    std::ofstream out(path, std::ios::binary);
    if (out) {
        write(out);
        out.close();
    }
    if (!out) {
        throw std::system_error(errno != 0 ? errno : EIO, std::generic_category());
    }
}

bool is_replaceable(const fs::path& path) { return !fs::exists(path) || fs::is_regular_file(path); }

/// A file of a name that nothing else has, which is removed unless it was renamed.
class TemporaryFile {
public:
    explicit TemporaryFile(const fs::path& place)
        : path_(place.parent_path() / fmt::format(".gpudiag-{:08x}.part", std::random_device()())) {
    }
    TemporaryFile(const TemporaryFile&) = delete;
    TemporaryFile& operator=(const TemporaryFile&) = delete;
    ~TemporaryFile() {
        std::error_code ignored;
        fs::remove(path_, ignored);
    }

    [[nodiscard]] const fs::path& path() const { return path_; }

private:
    fs::path path_;
};

}  // namespace

void write_atomically(const fs::path& path, const std::function<void(std::ostream&)>& write) {
    if (!is_replaceable(path)) {
        write_directly(path, write);
        return;
    }
    const fs::path place = fs::weakly_canonical(path);  // A link stays a link.
    const TemporaryFile temporary(place);
    write_directly(temporary.path(), [&](std::ostream& out) {
        // Before the content, so that a private file is never open to others.
        if (fs::exists(place)) {
            fs::permissions(temporary.path(), fs::status(place).permissions());
        }
        write(out);
    });
    fs::rename(temporary.path(), place);
}

fs::path write_new_file(const fs::path& wanted, const std::function<void(std::ostream&)>& write) {
    const TemporaryFile temporary(wanted);
    write_directly(temporary.path(), write);
    for (std::size_t number = 1;; ++number) {
        fs::path path = wanted;
        if (number > 1) {
            path.replace_filename(fmt::format("{}-{}{}", wanted.stem().string(), number,
                                              wanted.extension().string()));
        }
        // Of two runs that want one name, only one can create it.
        if (std::FILE* const claim = std::fopen(path.string().c_str(), "wx")) {
            static_cast<void>(std::fclose(claim));  // Windows replaces no file that is open.
            fs::rename(temporary.path(), path);
            return path;
        }
        if (errno != EEXIST) {
            throw std::system_error(errno, std::generic_category());
        }
    }
}

void require_writable(const fs::path& path) {
    try {
        if (fs::is_directory(path)) {
            throw std::system_error(std::make_error_code(std::errc::is_a_directory));
        }
        if (fs::is_regular_file(path) && !std::ofstream(path, std::ios::app)) {
            throw std::system_error(errno, std::generic_category());
        }
        if (is_replaceable(path)) {
            write_directly(TemporaryFile(fs::weakly_canonical(path)).path(), [](std::ostream&) {});
        }
    } catch (const std::system_error& error) {
        throw UsageError(
            fmt::format("cannot write '{}': {}", path.string(), error.code().message()));
    }
}

}  // namespace gpudiag
