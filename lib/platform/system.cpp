#include "lib/platform/system.hpp"

#include <fmt/chrono.h>

#include <ctime>

namespace gpudiag {

std::string time_now() { return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))); }

}  // namespace gpudiag
