#include "lib/platform/installation.hpp"

#include <windows.h>

namespace gpudiag {

Installation read_installation(const std::filesystem::path& /*root*/) {
    SYSTEM_POWER_STATUS power{};
    return {.on_windows = true,
            .has_battery = GetSystemPowerStatus(&power) != 0 &&
                           (power.BatteryFlag & BATTERY_FLAG_NO_BATTERY) == 0};
}

}  // namespace gpudiag
