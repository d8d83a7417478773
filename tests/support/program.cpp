#include "tests/support/program.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <random>

#include "checks/core/serialise.hpp"
#include "kernels/base/text.hpp"

namespace gpudiag::test {

namespace fs = std::filesystem;

Folder::Folder()
    : path_(fs::temp_directory_path() /
            fmt::format("gpudiag-test-{:08x}", std::random_device()())) {
    fs::create_directory(path_);
}

Folder::~Folder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

std::string Folder::read(const std::string& name) const {
    std::ifstream in(path_ / name, std::ios::binary);
    return {std::istreambuf_iterator<char>(in), {}};
}

std::string Folder::write(const std::string& name, std::string_view content) const {
    fs::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << content;
    return path_ / name;
}

Record Ran::record() const { return parse_record(out); }

Ran shell(const std::string& script, const Folder& folder) {
    constexpr std::string_view helpers = R"(
        ulimit -c 0
        worker_of() {
            until grep -lsE "^PPid:\s+$1$" /proc/[0-9]*/status | cut -d/ -f3 | grep .; do sleep 0.02; done
        }
    )";
    const Folder own;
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
