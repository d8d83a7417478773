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

namespace gpudiag {
namespace {

constexpr auto arithmetic_overrides =
    std::to_array({"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION",
                   "CUBLAS_EMULATE_DOUBLE_PRECISION", "CUBLAS_EMULATION_STRATEGY"});

constexpr auto other_variables =
    std::to_array({"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_LAUNCH_BLOCKING",
                   "CUDA_MODULE_LOADING", "CUDA_FORCE_PTX_JIT", "CUBLAS_WORKSPACE_CONFIG"});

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

std::string variable(const char* name) {
    const char* const value = std::getenv(name);
    return value != nullptr ? value : "";
}

}  // namespace

Environment describe_system() {
    Environment facts{{"os", distribution()}};
    if (utsname system{}; uname(&system) == 0) {
        facts["kernel"] = system.release;
        facts["host"] = system.nodename;
    }
    const auto report = [&](const char* name) {
        if (std::getenv(name) != nullptr) {
            facts[name] = variable(name);
        }
    };
    std::ranges::for_each(arithmetic_overrides, report);
    std::ranges::for_each(other_variables, report);
    return facts;
}

void clear_arithmetic_overrides() { std::ranges::for_each(arithmetic_overrides, unsetenv); }

bool is_arithmetic_override(const std::string& name) {
    return std::ranges::find(arithmetic_overrides, name) != arithmetic_overrides.end();
}

Identity own_identity() {
    const passwd* const account = getpwuid(getuid());
    return {.user = account != nullptr ? account->pw_name : variable("USER"),
            .home = variable("HOME")};
}

bool is_terminal(std::FILE* stream) {
    return isatty(fileno(stream)) == 1 && variable("TERM") != "dumb";
}

std::string time_now() {
    const std::time_t now = std::time(nullptr);
    std::tm utc{};
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &utc))};
}

}  // namespace gpudiag
