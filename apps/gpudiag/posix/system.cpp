#include "apps/gpudiag/posix/system.hpp"

#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <iomanip>
#include <map>

#include "kernels/base/host.hpp"
#include "kernels/base/text.hpp"

namespace gpudiag {
namespace {

constexpr auto arithmetic_overrides =
    std::to_array({"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION",
                   "CUBLAS_EMULATE_DOUBLE_PRECISION", "CUBLAS_EMULATION_STRATEGY"});

constexpr auto other_variables = std::to_array(
    {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_LOADING",
     "CUDA_FORCE_PTX_JIT", "CUDA_DISABLE_PTX_JIT", "CUDA_CACHE_DISABLE",
     "CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "CUBLAS_WORKSPACE_CONFIG",
     "NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES"});

/// "Ubuntu 24.04"
std::string distribution() {
    std::map<std::string, std::string> fields{{"NAME", "Linux"}};
    std::ifstream file("/etc/os-release");
    for (std::string key, value;
         std::getline(file >> std::ws, key, '=') && file >> std::quoted(value);) {
        fields[key] = value;
    }
    std::string name = fields["NAME"];
    name = name.substr(0, name.find(" GNU/Linux"));
    return fields.contains("VERSION_ID") ? name + " " + fields["VERSION_ID"] : name;
}

/// "AMD EPYC 9654, 192 threads". Arm's kernels name no model.
std::string processor(const std::string& architecture) {
    std::string model = architecture;
    std::ifstream file("/proc/cpuinfo");
    for (std::string line; model == architecture && std::getline(file, line);) {
        if (const std::size_t colon = line.find(": ");
            line.starts_with("model name") && colon != std::string::npos) {
            model = line.substr(colon + 2);
        }
    }
    return model + ", " + count_of(sysconf(_SC_NPROCESSORS_ONLN), "thread");
}

}  // namespace

Environment describe_system() {
    Environment facts{{"os", distribution()}};
    if (utsname system{}; uname(&system) == 0) {
        facts["kernel"] = system.release;
        facts["host"] = system.nodename;
        facts["cpu"] = processor(system.machine);
    }
    const auto report = [&](const char* name) {
        if (std::getenv(name) != nullptr) {
            facts[name] = environment_variable(name);
        }
    };
    std::ranges::for_each(arithmetic_overrides, report);
    std::ranges::for_each(other_variables, report);
    return facts;
}

void clear_arithmetic_overrides() { std::ranges::for_each(arithmetic_overrides, unsetenv); }

bool has_arithmetic_overrides() {
    return std::ranges::any_of(arithmetic_overrides,
                               [](const char* name) { return std::getenv(name) != nullptr; });
}

bool is_arithmetic_override(const std::string& name) {
    return std::ranges::find(arithmetic_overrides, name) != arithmetic_overrides.end();
}

Identity own_identity() {
    const passwd* const account = getpwuid(getuid());
    return {.user = account != nullptr ? account->pw_name : environment_variable("USER"),
            .home = environment_variable("HOME")};
}

bool is_terminal(std::FILE* stream) {
    return isatty(fileno(stream)) == 1 && environment_variable("TERM") != "dumb";
}

std::string time_now() {
    const std::time_t now = std::time(nullptr);
    std::tm utc{};
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &utc))};
}

}  // namespace gpudiag
