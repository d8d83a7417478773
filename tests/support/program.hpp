#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "checks/core/result.hpp"

namespace gpudiag::test {

/// A folder that is removed with this object.
class Folder {
public:
    Folder();
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder();

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    [[nodiscard]] std::string read(const std::string& name) const;

    /// Returns the file's path.
    // NOLINTNEXTLINE(modernize-use-nodiscard)
    std::string write(const std::string& name, std::string_view content) const;

private:
    std::filesystem::path path_;
};

struct Ran {
    int status = 0;  ///< As the shell gives it: 128 + N after signal N.
    std::string out;
    std::string err;

    [[nodiscard]] Record record() const;
};

/// Runs a bash script in the folder, with the real program on PATH. `worker_of PID` prints the
/// worker of that supervisor once it has one, and $FAKES is the folder of tests/fakes' libraries.
Ran shell(const std::string& script, const Folder& folder = {});

}  // namespace gpudiag::test
