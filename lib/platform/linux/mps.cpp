#include "lib/platform/mps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "lib/base/text.hpp"
#include "lib/platform/host.hpp"
#include "lib/platform/program.hpp"

namespace gpudiag {
namespace {

/// The numbers that the control daemon answers with, one to a line. It may never answer.
std::vector<int> ask_mps(const std::string& command) {
    const std::string answer = output_of_tool(
        {"sh", "-c", R"(echo "$0" | timeout -s KILL 3 nvidia-cuda-mps-control)", command});
    std::vector<int> numbers;
    for (const std::string_view line : split(answer, '\n')) {
        if (const auto number = to_number<int>(line)) {
            numbers.push_back(*number);
        }
    }
    return numbers;
}

}  // namespace

void end_work_under_mps(int process) {
    const std::string named = environment_variable("CUDA_MPS_PIPE_DIRECTORY");
    const std::filesystem::path pipes = named.empty() ? "/tmp/nvidia-mps" : named;
    if (std::error_code error; !std::filesystem::exists(pipes / "control", error)) {
        return;
    }
    for (const int server : ask_mps("get_server_list")) {
        if (std::ranges::count(ask_mps(fmt::format("get_client_list {}", server)), process) > 0) {
            ask_mps(fmt::format("terminate_client {} {}", server, process));
        }
    }
}

}  // namespace gpudiag
