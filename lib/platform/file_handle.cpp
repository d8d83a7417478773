#include "lib/platform/file_handle.hpp"

#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace gpudiag {

FileHandle::FileHandle(int number, const char* call) : number_(number) {
    if (number < 0) {
        throw std::system_error(errno, std::generic_category(), call);
    }
}

FileHandle::~FileHandle() {
    if (number_ >= 0) {
        close(number_);
    }
}

}  // namespace gpudiag
