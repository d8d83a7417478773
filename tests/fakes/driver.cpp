// A libcuda that does not start. It says that it runs CUDA FAKE_CUDA_VERSION, and cuInit returns
// FAKE_CUDA_STATUS.

#include <cstdlib>
#include <string>

namespace {

int setting(const char* name, int otherwise) {
    const char* const value = std::getenv(name);
    return value != nullptr ? std::stoi(value) : otherwise;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuInit(unsigned /*flags*/) { return setting("FAKE_CUDA_STATUS", 999); }

int cuDriverGetVersion(int* version) {
    *version = setting("FAKE_CUDA_VERSION", 99'000);
    return 0;
}
}
// NOLINTEND(readability-identifier-naming)
