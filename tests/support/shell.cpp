#include "lib/platform/shell.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cstdlib>

#include "tests/support/program.hpp"

namespace gpudiag::test {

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
    const std::string programs = own_executable().parent_path();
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
