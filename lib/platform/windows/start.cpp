#include "lib/platform/start.hpp"

#include <fcntl.h>
#include <io.h>
#include <windows.h>
// After windows.h, which it needs.
#include <timeapi.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>

extern "C" void openblas_set_num_threads(int threads);

namespace gpudiag {

void prepare_process() {
    openblas_set_num_threads(1);
    for (std::FILE* const stream : {stdin, stdout, stderr}) {
        _setmode(_fileno(stream), _O_BINARY);
    }

    // The console outlives the program, so it gets its own code page back.
    static const UINT code_page = GetConsoleOutputCP();
    if (code_page != 0 && code_page != CP_UTF8 && SetConsoleOutputCP(CP_UTF8) != 0) {
        static_cast<void>(std::atexit([] { SetConsoleOutputCP(code_page); }));
    }

    // A crash or a damaged DLL must not open a dialog, which nobody may be there to close.
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    _set_abort_behavior(0, _WRITE_ABORT_MSG | _CALL_REPORTFAULT);

    // A sleep otherwise lasts a multiple of 15.6 ms.
    timeBeginPeriod(1);
}

}  // namespace gpudiag
