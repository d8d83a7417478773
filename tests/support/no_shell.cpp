// Takes the place of shell.cpp under an emulator. tests/system has the scripts for those programs.

#include "tests/support/command_fixture.hpp"
#include "tests/support/program.hpp"

namespace gpudiag::test {

ShellResult shell(const std::string& /*script*/, const TempFolder& /*folder*/) {
    skip_for_lack_of("a shell");
}

}  // namespace gpudiag::test
