#pragma once

#include <io.h>
#include <windows.h>

#include <bit>
#include <memory>
#include <system_error>

namespace gpudiag::win32 {

using OwnedHandle = std::unique_ptr<void, decltype(&CloseHandle)>;

/// The handle behind a file descriptor, which goes on owning it.
inline HANDLE handle_of(int descriptor) {
    return std::bit_cast<HANDLE>(_get_osfhandle(descriptor));
}

/// Throws `std::system_error` with the system's reason if `call` has just failed.
inline void require(bool succeeded, const char* call) {
    if (!succeeded) {
        throw std::system_error(static_cast<int>(GetLastError()), std::system_category(), call);
    }
}

}  // namespace gpudiag::win32
