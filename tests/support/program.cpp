#include "tests/support/program.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <random>

#include "lib/base/text.hpp"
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
    return path_ / name;
}

fs::path source_folder() { return GPUDIAG_SOURCE; }

fs::path fake_at(const std::string& name) {
    return own_executable().parent_path() / "fakes" / name;
}

Record ShellResult::record() const { return parse_record(out); }

ShellResult shell(const std::string& script, const TempFolder& folder) {
    constexpr std::string_view helpers = R"(
        ulimit -c 0
        worker_of() {
            until grep -lsE "^PPid:\s+$1$" /proc/[0-9]*/status | cut -d/ -f3 | grep .; do sleep 0.02; done
        }
    )";
    const TempFolder own;
    const std::string file = own.write("script", std::string(helpers) + script + "\nexit $?\n");
    // The tests are built beside the program.
    const std::string programs = fs::read_symlink("/proc/self/exe").parent_path();
    const std::string command = fmt::format(
        "cd {0} && FAKES={1}/fakes PATH={1}:$PATH timeout -s KILL 500 bash {2} >{2}.out 2>{2}.err "
        "</dev/null",
        shell_word(folder.path().string()), shell_word(programs), shell_word(file));
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    return {.status = WEXITSTATUS(status),
            .out = own.read("script.out"),
            .err = own.read("script.err")};
}

}  // namespace gpudiag::test
