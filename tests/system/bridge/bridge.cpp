// Under Wine this is a DLL of NVIDIA's, and hands each call to the same library for Linux. The
// script beside it lists the functions in functions.inc.

#include <dlfcn.h>

#include <cstdint>

namespace {

using Word = std::intptr_t;

/// CUDA_ERROR_NOT_FOUND, which is a failure in each of the libraries.
constexpr Word not_found = 500;

/// Every argument that gpudiag passes is a pointer or an integer, and there are at most 23. On both
/// systems the caller removes them, so handing on more than there are does no harm.
#define EIGHT(x) x##0, x##1, x##2, x##3, x##4, x##5, x##6, x##7
#define PARAMETERS EIGHT(Word a), EIGHT(Word b), EIGHT(Word c)
#define ARGUMENTS EIGHT(a), EIGHT(b), EIGHT(c)
using Function = Word(PARAMETERS);

[[maybe_unused]] Function* find(const char* file, const char* name) {
    void* const library = dlopen(file, RTLD_NOW);
    return reinterpret_cast<Function*>(library != nullptr ? dlsym(library, name) : nullptr);
}

}  // namespace

#define FORWARD(file, name)                                           \
    extern "C" [[gnu::ms_abi]] Word bridge_##name(PARAMETERS) {       \
        static Function* const function = find(file, #name);          \
        return function != nullptr ? function(ARGUMENTS) : not_found; \
    }
#if __has_include("functions.inc")
#include "functions.inc"
#endif

/// The driver would call back from a thread that Wine does not know, so the caller's does it.
extern "C" [[gnu::ms_abi]] Word bridge_cuLaunchHostFunc(  // NOLINT(readability-identifier-naming)
    Word /*stream*/, void(__attribute__((ms_abi)) * callback)(Word), Word data) {
    callback(data);
    return 0;
}
