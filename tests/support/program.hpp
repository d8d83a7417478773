#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "lib/record/result.hpp"

namespace gpudiag::test {

/// A folder that is removed with this object.
class TempFolder {
public:
    TempFolder();
    TempFolder(const TempFolder&) = delete;
    TempFolder& operator=(const TempFolder&) = delete;
    ~TempFolder();

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    [[nodiscard]] std::string read(const std::string& name) const;

    /// Returns the file's path.
    // NOLINTNEXTLINE(modernize-use-nodiscard)
    std::string write(const std::string& name, std::string_view content) const;

private:
    std::filesystem::path path_;
};

/// The checkout that the tests were built from.
std::filesystem::path source_folder();

/// A file or folder of tests/fakes' libraries.
std::filesystem::path fake_at(const std::string& name);

std::string content_of(const std::filesystem::path& file);

struct ShellResult {
    int status = 0;  ///< As the shell gives it: 128 + N after signal N.
    std::string out;
    std::string err;

    [[nodiscard]] Record record() const;
};

/// Runs a bash script in the folder, with the real program on PATH. `worker_of PID` prints the
/// worker of that supervisor once it has one, and $FAKES is the folder of tests/fakes' libraries.
ShellResult shell(const std::string& script, const TempFolder& folder = {});

}  // namespace gpudiag::test
