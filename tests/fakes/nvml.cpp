// An NVML with one card, of which it knows little.

#include <cstdio>

namespace {

int card;

int answer(const char* text, char* to, unsigned room) {
    return std::snprintf(to, room, "%s", text) > 0 ? 0 : 1;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvmlInit_v2() { return 0; }

int nvmlDeviceGetCount_v2(unsigned* count) {
    *count = 1;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned /*index*/, void** device) {
    *device = &card;
    return 0;
}

int nvmlDeviceGetName(void* /*device*/, char* to, unsigned room) {
    return answer("Made-up GPU", to, room);
}

int nvmlDeviceGetUUID(void* /*device*/, char* to, unsigned room) {
    return answer("GPU-1a2b3c4d-5e6f-7081-92a3-b4c5d6e7f809", to, room);
}

int nvmlDeviceGetSerial(void* /*device*/, char* to, unsigned room) {
    return answer("1650000000042", to, room);
}

int nvmlDeviceGetTemperature(void* /*device*/, int /*sensor*/, unsigned* celsius) {
    *celsius = 47;
    return 0;
}

int nvmlDeviceGetPowerUsage(void* /*device*/, unsigned* /*milliwatts*/) {
    constexpr int not_supported = 3;
    return not_supported;
}
}
// NOLINTEND(readability-identifier-naming)
