#include "tests/support/program.hpp"

#include <fmt/format.h>

#include <fstream>
#include <iterator>
#include <random>

#include "lib/platform/system.hpp"
#include "lib/record/serialise.hpp"

namespace gpudiag::test {

namespace fs = std::filesystem;

TempFolder::TempFolder()
    : path_(fs::temp_directory_path() /
            fmt::format("gpudiag-test-{:08x}", std::random_device()())) {
    fs::create_directory(path_);
}

TempFolder::~TempFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

std::string TempFolder::read(const std::string& name) const { return content_of(path_ / name); }

std::string content_of(const fs::path& file) {
    std::ifstream in(file, std::ios::binary);
    return {std::istreambuf_iterator<char>(in), {}};
}

std::string TempFolder::write(const std::string& name, std::string_view content) const {
    fs::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << content;
    return (path_ / name).string();
}

fs::path source_folder() { return GPUDIAG_SOURCE; }

fs::path fake_at(const std::string& name) {
    return own_executable().parent_path() / "fakes" / name;
}

Record ShellResult::record() const { return parse_record(out); }

}  // namespace gpudiag::test
