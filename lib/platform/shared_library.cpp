#include "lib/platform/shared_library.hpp"

#include "lib/base/error.hpp"

namespace gpudiag {

void SharedLibrary::throw_missing(const char* name) const {
    throw Error({.cause = Cause::library_missing,
                 .summary = "a library is too old or damaged",
                 .evidence = path_ + " has no function " + name + "."});
}

}  // namespace gpudiag
