// A libcuda that does not start. It says that it runs CUDA FAKE_CUDA_VERSION, and every other call
// returns FAKE_CUDA_STATUS.

#include <cstdlib>
#include <string>
#include <string_view>

namespace {

int setting(const char* name, int otherwise) {
    const char* const value = std::getenv(name);
    return value != nullptr ? std::stoi(value) : otherwise;
}

int refuse() { return setting("FAKE_CUDA_STATUS", 999); }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuInit(unsigned /*flags*/) { return refuse(); }

int cuDriverGetVersion(int* version) {
    *version = setting("FAKE_CUDA_VERSION", 99'000);
    return 0;
}

int cuGetProcAddress_v2(const char* symbol, void** function, int /*version*/,
                        unsigned long long /*flags*/, int* found) {
    const std::string_view name = symbol;
    *function = reinterpret_cast<void*>(refuse);
    if (name == "cuGetProcAddress") {
        *function = reinterpret_cast<void*>(cuGetProcAddress_v2);
    } else if (name == "cuDriverGetVersion") {
        *function = reinterpret_cast<void*>(cuDriverGetVersion);
    }
    if (found != nullptr) {
        *found = 0;
    }
    return 0;
}
}
// NOLINTEND(readability-identifier-naming)
