#pragma once

#include <memory>
#include <string>

#include "kernels/base/progress.hpp"
#include "kernels/runtime/libraries.hpp"

namespace gpudiag {

/// Destroying a library's handle waits for the device, so it has a deadline like any other call.
struct CloseHandle {
    Tracker* tracker = nullptr;  ///< Null for the CPU control's stand-in.
    Library library = Library::cublas;

    template <class T>
    void operator()(T* handle) const noexcept {
        std::unique_ptr<T> owned(handle);
        if (tracker != nullptr) {
            tracker->on_device("closing " + std::string(name_of(library)), Seconds(1),
                               [&] { owned.reset(); });
        }
    }
};

/// For the thread that opened it to destroy.
template <class T>
using LibraryHandle = std::unique_ptr<T, CloseHandle>;

/// Calls `make`, which returns a `unique_ptr` to a T, under the deadline for starting up.
template <class T, class Make>
LibraryHandle<T> open_handle(Tracker& tracker, Library library, Make make) {
    LibraryHandle<T> handle(nullptr, {.tracker = &tracker, .library = library});
    tracker.in_driver("starting " + std::string(name_of(library)),
                      [&] { handle.reset(make().release()); });
    return handle;
}

}  // namespace gpudiag
